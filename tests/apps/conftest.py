"""Real programs on our loop. The frameworks are live-only, so each test imports its own."""

import asyncio
import contextlib
import gc
import os
import signal
import socket
import ssl
import subprocess
import time
import types
import urllib.request

import pytest

import pylibuv


@pytest.fixture
def run(libuv, monkeypatch):
    """Run a coroutine on our loop. Whatever reaches the exception handler fails the test."""
    monkeypatch.setenv("PYLIBUV_LIBUV", libuv)

    def run(coroutine):
        reported = []
        with asyncio.Runner(loop_factory=pylibuv.new_event_loop) as runner:
            runner.get_loop().set_exception_handler(lambda _, context: reported.append(context))
            result = runner.run(coroutine)
        gc.collect()
        assert reported == []
        return result

    return run


@pytest.fixture(scope="session")
def tls():
    """A certificate for 127.0.0.1, as `.pem` bytes and as `.server` and `.client` contexts."""
    import trustme

    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    certificate.configure_cert(server)
    authority.configure_trust(client)
    pem = certificate.private_key_and_cert_chain_pem.bytes()
    return types.SimpleNamespace(server=server, client=client, pem=pem)


class Service(subprocess.Popen):
    log = ""

    def wait_for(self, text):
        """Return the next line of output that holds `text`."""
        for line in self.stdout:
            self.log += line
            if text in line:
                return line
        pytest.fail(f"{self.args} ended before it said {text!r}:\n{self.log}")

    def finish(self):
        self.log += self.stdout.read()
        return self.wait()


@pytest.fixture
def free_port():
    def free_port():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return listener.getsockname()[1]

    return free_port


@pytest.fixture
def fetch():
    """`fetch(port, path, until)` asks until the server is up and its answer satisfies `until`."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def fetch(port, path="/", until=bool):
        deadline, text = time.monotonic() + 90, None
        while time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                with direct.open(f"http://127.0.0.1:{port}{path}", timeout=60) as reply:
                    if until(text := reply.read().decode()):
                        return text
            time.sleep(0.1)
        pytest.fail(f"{path} never gave the answer; the last was {text}")

    return fetch


@pytest.fixture(scope="session")
def service():
    """`with service(command) as process` runs a server, and leaves none of its processes behind."""

    @contextlib.contextmanager
    def service(command, **options):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with Service(list(map(str, command)), process_group=0, **output, **options) as process:
            try:
                yield process
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)

    return service
