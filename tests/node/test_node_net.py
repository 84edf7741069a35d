"""What is ours to decide in `net`. The order of its events is in cases/ and socket_scripts/."""

import array
import asyncio
import contextvars
import errno
import os
import socket

import pytest

import pylibuv
from pylibuv import node, uv
from pylibuv.node import net

HOST = "127.0.0.1"


def connected(loop, on_peer, on_client, **options):
    """Run a server for one connection, and its client, to their end."""

    def main():
        server = net.create_server(lambda peer: (server.close(), on_peer(peer)), **options)
        server.listen(0, HOST, lambda: on_client(net.connect(server.address()[1], HOST, **options)))

    node.run(main, loop=loop)


def test_text_and_any_buffer_are_sent_and_counted_in_bytes(loop):
    got, clients = [], []

    def on_client(client):
        for data in "é", bytearray(b"a"), array.array("H", [0x6262]), memoryview(b"c-c")[::2]:
            client.write(data)
        pytest.raises(TypeError, client.write, 5)
        pytest.raises(TypeError, client.write, b"never", "no callback")
        clients.append(client.on("data", got.append).end())

    connected(loop, lambda peer: peer.pipe(peer), on_client)
    assert b"".join(got) == "éabbcc".encode()
    assert (clients[0].bytes_written, clients[0].bytes_read, clients[0].destroyed) == (7, 7, True)


def test_a_pipe_carries_much_through_a_slow_reader_in_little_memory(loop):
    data, got, backlog = os.urandom(24 << 20), [], []

    def on_peer(peer):
        peer.pipe(peer).on("data", lambda _: backlog.append(peer.writable_length))

    def on_client(client):
        def on_data(chunk):
            got.append(chunk)
            node.set_immediate(client.pause().resume)

        client.on("data", on_data).end(data)

    connected(loop, on_peer, on_client)
    assert b"".join(got) == data
    assert 0 < max(backlog) <= 128 * 1024


def test_a_paused_socket_stops_reading_at_its_mark(loop):
    loop.use_virtual_time()  # so that the time-out comes only when nothing more can be read
    read = []

    def on_peer(peer):
        peer.set_timeout(50, lambda: (read.append(peer.bytes_read), peer.destroy()))

    connected(loop, on_peer, lambda client: client.on("error", repr).write(bytes(4 << 20)))
    assert 0 < read[0] < 128 * 1024


def test_addresses_and_options(loop):
    ends = {}

    def describe(name, end):
        ends[name] = end.address(), (end.remote_address, end.remote_port)
        end.end()

    def on_client(client):
        def check_options(handle):
            if isinstance(handle, uv.TCP) and handle.getsockname() == client.address():
                with socket.fromfd(handle.fileno(), socket.AF_INET, socket.SOCK_STREAM) as same:
                    names = socket.TCP_NODELAY, socket.TCP_KEEPIDLE
                    ends["options"] = [same.getsockopt(socket.IPPROTO_TCP, n) for n in names]

        assert client.connecting and client.remote_address is None
        client.set_no_delay().set_keep_alive(True, 7000)
        client.on("connect", lambda: (loop.walk(check_options), describe("client", client)))

    connected(loop, lambda peer: describe("peer", peer), on_client)
    assert ends["client"] == ends["peer"][::-1] and ends["client"][0][0] == HOST
    assert ends["options"] == [1, 7]


def test_names_are_looked_up_and_a_port_may_be_text(loop):
    got = []

    def main():
        server = net.create_server(lambda peer: (peer.end("hi"), server.close()))
        server.listen(
            "0", "localhost", lambda: net.connect(server.address()[1]).on("data", got.append)
        )

    node.run(main, loop=loop)
    assert got == [b"hi"]


def test_each_address_of_a_name_is_tried_in_turn(loop, monkeypatch):
    with socket.socket() as refusing, socket.create_server((HOST, 0)) as accepting:
        refusing.bind((HOST, 0))
        entries = [(0, 0, 0, "", end.getsockname()) for end in (refusing, accepting)]
        monkeypatch.setattr(
            uv, "getaddrinfo", lambda *args, **options: node.next_tick(args[3], entries, None)
        )
        ports = []

        def main():
            def on_connect():
                ports.append(client.remote_port)
                client.destroy()

            client = net.connect(1, "localhost", on_connect).unref()

        node.run(main, loop=loop)
        assert ports == [accepting.getsockname()[1]]


def test_with_no_host_a_server_is_bound_when_listen_returns(loop):
    def main():
        server = net.create_server()
        assert (server.address(), server.listening) == (None, False)
        assert server.listen(0).address()[0] in ("::", "0.0.0.0")
        pytest.raises(RuntimeError, server.listen, 0)
        server.close()

    node.run(main, loop=loop)


def test_an_unrefd_server_lets_the_program_end_and_a_closed_one_never_binds(loop):
    servers = []

    def main():
        servers.append(net.create_server().unref().listen(0, HOST))
        servers.append(net.create_server().listen(0, HOST, pytest.fail).close())

    node.run(main, loop=loop)
    assert [server.listening for server in servers] == [True, False]
    servers[0].close()


def test_an_error_names_the_address_and_with_no_listener_ends_the_program(loop):
    with socket.socket() as refusing:
        refusing.bind((HOST, 0))
        port, errors = refusing.getsockname()[1], []

        def main():
            node.process.on("uncaught_exception", errors.append)
            net.connect(port, HOST)

        node.run(main, loop=loop)
    assert [(e.errno, e.filename) for e in errors] == [(errno.ECONNREFUSED, f"{HOST}:{port}")]


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda: net.connect(65536, HOST), ValueError),
        (lambda: net.connect(1.5, HOST), TypeError),
        (lambda: net.connect(1, HOST, "no callback"), TypeError),
        (lambda: net.connect(1, "h" * 256), ValueError),
        (lambda: net.connect("path", HOST), ValueError),
        (lambda: net.connect(1, HOST, high_water_mark=-1), ValueError),
        (lambda: net.create_server("no listener"), TypeError),
        (lambda: net.create_server().listen(""), ValueError),
        (lambda: net.create_server().listen(0, HOST, backlog="many"), TypeError),
    ],
)
def test_a_bad_argument_raises_at_the_call_and_leaves_no_handle(loop, misuse, error):
    node.run(lambda: pytest.raises(error, misuse), loop=loop)
    loop.walk(pytest.fail)


def test_events_have_the_sockets_context_and_callbacks_that_of_their_call(loop):
    variable, seen = contextvars.ContextVar("variable", default=None), []

    def note(name):
        return lambda *_: (seen.append((name, variable.get())), variable.set("leaked"))

    def main():
        def on_listening():
            variable.set("connect")
            client = net.connect(server.address()[1], HOST).on("close", note("close"))
            client.on("data", note("data"))
            variable.set("write")
            client.write("x", note("written"))
            variable.set("end")
            client.end(note("ended"))

        server = net.create_server(lambda peer: (peer.pipe(peer), server.close()))
        server.listen(0, HOST, on_listening)

    node.run(main, loop=loop)
    assert dict(seen) == {"written": "write", "ended": "end", "data": "connect", "close": "connect"}


def test_a_server_runs_beside_asyncio_tasks_and_may_outlive_the_loop():
    sockets = []

    async def main():
        ready, resolve, _ = node.Promise.with_resolvers()
        server = net.create_server(lambda peer: sockets.append(peer.pipe(peer)))
        sockets.append(server.listen(0, HOST, resolve))
        await ready
        reader, writer = await asyncio.open_connection(*server.address())
        writer.write(b"ping\n")
        line = await reader.readline()
        sockets[1].write(bytes(16 << 20), pytest.fail)
        sockets[1].pause()
        writer.transport.pause_reading()
        sockets.append(writer.get_extra_info("socket").dup())
        writer.close()
        return line

    with pytest.warns(ResourceWarning, match="2 open handle"):
        assert pylibuv.run(main()) == b"ping\n"
    server, peer, client = sockets
    client.close()
    assert not server.listening and peer.write(b"x") is False
    assert peer.destroy().destroyed and server.close().address() is None
