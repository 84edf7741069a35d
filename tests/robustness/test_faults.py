"""What goes wrong around a loop costs only the work that it hits."""

import errno
import signal
import subprocess
import sys
import textwrap
import time
from random import Random

import pytest

from pylibuv import node
from support.child import output_of
from support.connections import reset
from support.streams import recorder, run_until, tcp_and_socket

# Each defines `serve(ready)`, which calls `ready(port)` and then answers "hi" to every connection.
SERVERS = {
    "thin": """
        from pylibuv import uv
        def serve(ready):
            def accept(server, error):
                if error is None:
                    server.accept(peer := uv.TCP(server.loop))
                    peer.write(b"hi", lambda peer, error: None)
                    peer.read_start(lambda peer, data, error: data or peer.close())
            server = uv.TCP(uv.Loop())
            server.bind(("127.0.0.1", 0))
            server.listen(accept)
            ready(server.getsockname()[1])
            server.loop.run()
    """,
    "node": """
        from pylibuv import node
        def serve(ready):
            def greet(peer):
                peer.on("error", id).on("data", id).write(b"hi")
            def main():
                server = node.net.create_server(greet).on("error", id)
                server.listen(0, "127.0.0.1", lambda: ready(server.address()[1]))
            node.run(main)
    """,
}


@pytest.mark.parametrize("layer", SERVERS)
def test_a_server_out_of_descriptors_does_not_spin_and_recovers(layer, libuv, monkeypatch):
    """The asyncio loop's own way is in tests/aio/test_transports.py."""
    monkeypatch.setenv("PYLIBUV_LIBUV", libuv)
    client = """
        import contextlib, os, resource, socket, sys, threading, time
        def greeting(sock, port):
            with contextlib.suppress(ConnectionError):
                sock.connect(("127.0.0.1", port))
                return sock.recv(2)
        def visit(port):
            sockets = [socket.socket() for _ in range(21)]
            resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
            hoard = []
            with contextlib.suppress(OSError):
                while True:
                    hoard.append(os.dup(0))
            print(any([greeting(sock, port) for sock in sockets[1:]]))
            before = time.process_time()
            time.sleep(0.3)
            print(time.process_time() - before < 0.15)
            for fd in hoard:
                os.close(fd)
            print(greeting(sockets[0], port), flush=True)
            os._exit(0)
        serve(lambda port: threading.Thread(target=visit, args=[port]).start())
    """
    source = textwrap.dedent(SERVERS[layer]) + textwrap.dedent(client)
    assert output_of(source, stdin=subprocess.DEVNULL) == ["False", "True", "b'hi'"]


def test_a_reset_in_the_middle_of_a_write_fails_each_write_once(loop):
    tcp, peer = tcp_and_socket(loop)
    errors = []
    for _ in range(4):
        tcp.write(bytes(8 << 20), recorder(errors))
    assert peer.recv(1) == b"\0" and tcp.write_queue_size > 0
    reset(peer)
    run_until(loop, lambda: errors)
    tcp.close()
    loop.run()
    assert len(errors) == 4 and tcp.closed
    assert {error.errno for error in errors} <= {errno.ECONNRESET, errno.EPIPE, errno.ECANCELED}


def test_a_reader_that_never_reads_stalls_only_its_own_writer(loop):
    events = []

    def flood(stalled, server):
        while stalled.write(bytes(1 << 16)):
            pass
        if not events:
            stalled.on("drain", lambda: flood(stalled, server))
            stalled.set_timeout(50, lambda: give_up(stalled, server))
            events.append("full")

    def main():
        server = node.net.create_server(lambda peer: peers.append(peer.pause()))
        server.listen(0, "127.0.0.1", lambda: write_to(server))

    def write_to(server):
        stalled = node.net.connect(server.address()[1], "127.0.0.1", lambda: flood(stalled, server))

    def give_up(stalled, server):
        events.append(stalled.writable_length)
        for connection in (stalled, *peers):
            connection.destroy()
        server.close()

    peers = []
    node.run(main, loop=loop)
    assert events[0] == "full" and 0 < events[1] <= 1 << 17


# Each defines `spin(started)`, which calls `started()` from its loop and then keeps every queue of
# its layer busy until `done` is non-empty.
BUSY_LOOPS = {
    "thin": """
        from pylibuv import uv
        def spin(started=int):
            loop = uv.Loop()
            def turn(idle):
                uv.Timer(loop).start(lambda timer: timer.close(), 0)
                uv.fs_stat(loop, ".", lambda *_: None)
                if done:
                    idle.stop()
            try:
                uv.Timer(loop).start(lambda timer: started(), 0)
                uv.Idle(loop).start(turn)
                loop.run()
            finally:
                loop.close()
    """,
    "node": """
        from pylibuv import node
        @node.async_function
        async def turns(started):
            started()
            while not done:
                node.next_tick(int)
                node.set_timeout(int, 1)
                node.Promise.resolve(0).then(int)
                await node.immediate()
        def spin(started=int):
            node.run(lambda: turns(started))
    """,
    "asyncio": """
        import asyncio, socket, pylibuv
        async def turns(started):
            started()
            loop = asyncio.get_running_loop()
            ours, peer = socket.socketpair()
            with ours, peer:
                ours.setblocking(False)
                while not done:
                    loop.call_later(0, peer.send, b"x")
                    await loop.sock_recv(ours, 1)
        def spin(started=int):
            pylibuv.run(turns(started))
    """,
}


def start_busy(layer, rest):
    source = "done = []\n" + textwrap.dedent(BUSY_LOOPS[layer]) + textwrap.dedent(rest)
    command = [sys.executable, "-u", "-W", "ignore", "-c", source]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("layer", BUSY_LOOPS)
def test_a_flood_of_signals_is_survived_and_the_last_one_is_heard(layer):
    rest = """
        import signal
        heard = {}
        # CPython lets a signal interrupt a handler written in Python, so on a slow machine a flood
        # nests those until the stack is full. A bare `set_wakeup_fd` shows that, with no loop.
        signal.signal(signal.SIGUSR1, heard.__setitem__)
        signal.signal(signal.SIGUSR2, lambda number, frame: done.append(number))
        print("ready")
        spin()
        print(set(heard) == {signal.SIGUSR1})
    """
    with start_busy(layer, rest) as child:
        try:
            assert child.stdout.readline() == "ready\n"
            for _ in range(100_000):
                child.send_signal(signal.SIGUSR1)
            child.send_signal(signal.SIGUSR2)
            assert child.communicate(timeout=60) == ("True\n", "")
        finally:
            child.kill()


@pytest.mark.parametrize("layer", BUSY_LOOPS)
def test_ctrl_c_at_any_moment_ends_the_run_and_the_next_run_works(layer):
    """The moments before a run are for test_interrupts.py.

    A signal there can be swallowed by a `__del__`, or come out of `asyncio.Runner` as a
    CancelledError, on asyncio's own loop too.
    """
    rest = """
        for _ in range(100):
            try:
                spin(lambda: print("ready"))
            except KeyboardInterrupt:
                pass
        done.append(True)
        spin()
        print("ended")
    """
    random = Random(0)
    with start_busy(layer, rest) as child:
        try:
            for _ in range(100):
                assert child.stdout.readline() == "ready\n", child.communicate(timeout=60)
                time.sleep(random.random() * 0.01)
                child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "ended\n"
        finally:
            child.kill()


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_multiprocessing_works_from_a_live_loop(method, tmp_path):
    script = tmp_path / "pool.py"
    script.write_text(
        textwrap.dedent(f"""
        import asyncio, concurrent.futures, multiprocessing, pylibuv
        from pylibuv import node

        async def square(number):
            return await node.run_in_worker(pow, number, 2)

        def in_child(number):
            return pylibuv.run(square(number))

        async def main():
            loop = asyncio.get_running_loop()
            server = await asyncio.start_server(lambda _, writer: writer.close(), "127.0.0.1", 0)
            print(await square(5))
            context = multiprocessing.get_context({method!r})
            with concurrent.futures.ProcessPoolExecutor(2, context) as pool:
                jobs = [loop.run_in_executor(pool, in_child, number) for number in range(4)]
                print(await asyncio.gather(*jobs))
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            print(await reader.read(), await square(6))
            writer.close()
            server.close()

        if __name__ == "__main__":
            pylibuv.run(main())
        """)
    )
    command = [sys.executable, "-W", "ignore::DeprecationWarning", script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr, done.stdout) == (0, "", "25\n[0, 1, 4, 9]\nb'' 36\n")


@pytest.mark.parametrize("layer", BUSY_LOOPS)
def test_the_interpreter_ends_over_daemon_threads_whose_loops_are_busy(layer):
    rest = """
        import threading
        started = threading.Semaphore(0)
        for _ in range(4):
            threading.Thread(target=spin, args=[started.release], daemon=True).start()
        for _ in range(4):
            started.acquire()
    """
    with start_busy(layer, rest) as child:
        try:
            assert child.communicate(timeout=60) == ("", "") and child.returncode == 0
        finally:
            child.kill()
