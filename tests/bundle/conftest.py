"""A miniature libuv release, and a loopback server that plays its upstream."""

import functools
import http.server
import io
import socket
import tarfile
import threading

import pytest

from tools.bundle.fetch import ARCHIVES_VARIABLE, unpack
from tools.bundle.lock import Release, source_digest

FILES = {
    "LICENSE": "The miniature's licence.\n",
    "README.md": "Not needed by the build.\n",
    "include/uv.h": '__attribute__((visibility("default"))) unsigned uv_version(void);\n',
    "src/version.c": '#include "uv.h"\nunsigned uv_version(void) { return 0x016301; }\n',
}


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in (ARCHIVES_VARIABLE, "CYTHON_CACHE_DIR", "PYLIBUV_BUILD"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def pack():
    """`pack(path, changes)` writes the release's archive, with some files changed or added."""

    def pack(path, changes=(), top="libuv-v1.99.1"):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tarfile.open(path, "w:gz") as tar:
            for name, text in (FILES | dict(changes)).items():
                member = tarfile.TarInfo(f"{top}/{name}")
                member.size = len(text)
                tar.addfile(member, io.BytesIO(text.encode()))
        return path

    return pack


@pytest.fixture
def upstream(tmp_path, pack):
    """A server with the release's `.archive` at `.url`, which notes its `.requests`."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            server.requests.append(self.path)
            super().do_GET()

    archive = pack(tmp_path / "upstream" / "libuv-v1.99.1.tar.gz")
    handler = functools.partial(Handler, directory=archive.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        server.archive, server.requests = archive, []
        server.url = f"http://127.0.0.1:{server.server_port}/{archive.name}"
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture
def refusing_url():
    """A port that we hold and do not listen on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/libuv-v1.99.1.tar.gz"


@pytest.fixture
def release(tmp_path, upstream):
    unpack(upstream.archive, tmp_path / "reference")
    return Release("1.99.1", source_digest(tmp_path / "reference"), upstream.url)
