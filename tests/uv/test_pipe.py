import errno
import os
import socket
import stat

import pytest

from pylibuv import uv
from support.child import output_of
from support.handles import owned
from support.streams import LOOPBACK, pipe_pair, read_to_end, recorder, run_until, tcp_and_socket
from support.system import open_descriptors


@pytest.fixture(autouse=True)
def short_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def greet_through(loop, name):
    def on_connection(server, error):
        server.accept(peer := uv.Pipe(loop))
        peer.write(b"hello")
        peer.close()

    server, client = owned(uv.Pipe(loop)), owned(uv.Pipe(loop))
    server.bind(name)
    server.listen(on_connection)
    client.connect(name, recorder([]))
    assert client.getpeername() == server.getsockname() == os.fsdecode(name)
    assert read_to_end(loop, client) == b"hello"
    return server


@pytest.mark.parametrize("name", ["sock", b"so\xffck", "n" * 107])
def test_a_socket_file_lasts_until_its_server_closes(loop, name):
    server = greet_through(loop, name)
    os.chmod(name, 0o200)
    server.chmod(uv.WRITABLE)
    assert stat.filemode(os.stat(name).st_mode) == "s-w--w--w-"
    server.close()
    assert not os.path.exists(name)


def test_an_abstract_name_works_or_names_the_version_that_it_needs(loop):
    name = f"\0pylibuv-{os.urandom(8).hex()}"
    if loop.libuv_version >= (1, 46):
        greet_through(loop, name)
        return
    with pytest.raises(NotImplementedError, match=r"libuv 1\.46"):
        owned(uv.Pipe(loop)).bind(name)


@pytest.mark.parametrize(
    ("name", "error"), [("n" * 108, OSError), ("", ValueError), ("a\0b", ValueError)]
)
def test_a_name_is_never_cut_short(loop, name, error):
    with pytest.raises(error):
        owned(uv.Pipe(loop)).bind(name)
    with pytest.raises(error):
        owned(uv.Pipe(loop)).connect(name, print)
    assert os.listdir() == []


def test_a_missing_socket_is_reported_in_the_pending_phase(loop):
    log, pipe = [], owned(uv.Pipe(loop))
    pipe.connect("missing", lambda pipe, error: log.append(type(error)))
    with pytest.raises(OSError, match="connecting"):
        pipe.connect("missing", print)
    owned(uv.Idle(loop)).start(lambda handle: log.append("idle"))
    loop.run(uv.RunMode.ONCE)
    assert log == [FileNotFoundError, "idle"]


@pytest.mark.parametrize("path", [__file__, os.devnull, "."])
def test_what_cannot_be_polled_is_refused_at_open(loop, path):
    fd = os.open(path, os.O_RDONLY)
    with pytest.raises(ValueError, match="needs a descriptor of kind 'pipe'"):
        owned(uv.Pipe(loop)).open(fd)
    os.close(fd)


def test_the_callers_descriptor_stays_open_and_gets_its_blocking_mode_back(loop):
    read_end, write_end = os.pipe()
    first, second = uv.Pipe(loop), uv.Pipe(loop)
    first.open(read_end)
    second.open(read_end)
    assert (first.readable, first.writable) == (True, False)
    with pytest.raises(OSError, match="already has a descriptor"):
        first.open(write_end)
    first.close()
    assert not os.get_blocking(read_end)
    os.write(write_end, b"data")
    os.close(write_end)
    assert read_to_end(loop, second) == b"data"
    second.close()
    assert os.get_blocking(read_end)
    os.close(read_end)


def test_standard_streams_are_left_as_they_were(libuv):
    source = """
        import os, sys
        from pylibuv import uv
        with uv.Loop(sys.argv[1]) as loop:
            source, sink = uv.Pipe(loop), uv.Pipe(loop)
            source.open(sys.stdin)
            sink.open(1)
            source.read_start(lambda source, data, error: sink.write(data.upper()))
            loop.run()
            source.close()
            sink.close()
        print(os.get_blocking(0), os.get_blocking(1))
    """
    assert output_of(source, libuv, input="loud\n") == ["LOUD", "True True"]


def test_a_handle_may_be_closed_while_its_write_is_still_queued(loop):
    sender, receiver = pipe_pair(loop, ipc=True)
    tcp, peer = tcp_and_socket(loop)
    sender.write(bytes(4 << 20))
    sender.write(b"!", send_handle=tcp)
    tcp.close()
    sender.shutdown()
    assert read_to_end(loop, receiver).endswith(b"!")
    assert (receiver.pending_count, receiver.pending_type) == (1, "tcp")
    with pytest.raises(TypeError, match="kind 'tcp'"):
        receiver.accept(owned(uv.Pipe(loop)))
    receiver.accept(arrived := uv.TCP(loop))
    arrived.write(b"from the other side")
    arrived.close()
    with peer, peer.makefile("rb") as file:
        assert file.read() == b"from the other side"


def test_an_empty_write_to_a_pipe_that_carries_handles_sends_nothing(loop):
    (sender, receiver), ends, reads = pipe_pair(loop, ipc=True), [], []
    for data in b"", [b"", b""], b"x":
        sender.write(data, recorder(ends))
    receiver.read_start(recorder(reads))
    run_until(loop, lambda: reads and len(ends) == 3)
    assert (ends, reads) == ([None] * 3, [(b"x", None)])


def test_udp_and_pipe_handles_are_passed_in_order(loop):
    sender, receiver = pipe_pair(loop, ipc=True)
    udp, (near, far) = owned(uv.UDP(loop)), pipe_pair(loop)
    udp.bind(LOOPBACK)
    sender.write(b"u", send_handle=udp)
    sender.write(b"p", send_handle=near)
    sender.close()
    assert read_to_end(loop, receiver) == b"up"
    receiver.accept(same_udp := owned(uv.UDP(loop)))
    receiver.accept(same_pipe := owned(uv.Pipe(loop)))
    assert same_udp.getsockname() == udp.getsockname()
    far.write(b"hi")
    far.close()
    assert read_to_end(loop, same_pipe) == b"hi"
    assert (receiver.pending_count, receiver.pending_type) == (0, None)
    with pytest.raises(BlockingIOError):
        receiver.accept(owned(uv.Pipe(loop)))


def test_a_received_file_can_only_be_dropped_and_a_received_pipe_does_not_block(loop):
    ours, theirs = socket.socketpair()
    read_end, write_end = os.pipe()
    receiver, reads = owned(uv.Pipe(loop, ipc=True)), []
    with ours, theirs, open(__file__, "rb") as file:
        receiver.open(ours)
        socket.send_fds(theirs, [b"x"], [file.fileno(), read_end])
        receiver.read_start(recorder(reads))
        run_until(loop, lambda: reads)
    with pytest.raises(TypeError, match="kind 'file'"):
        receiver.accept(owned(uv.Pipe(loop)))
    receiver.accept(None)
    receiver.accept(owned(uv.Pipe(loop)))
    assert not os.get_blocking(read_end)
    os.close(read_end)
    os.close(write_end)


def test_a_handle_that_cannot_be_sent_is_refused_and_nothing_leaks(loop):
    sender, _receiver = pipe_pair(loop, ipc=True)
    plain, closed = pipe_pair(loop)
    closed.close()
    before = open_descriptors()
    with pytest.raises(OSError, match="ipc=True"):
        plain.write(b"x", send_handle=sender)
    with pytest.raises(ValueError, match="one byte"):
        sender.write(b"", send_handle=plain)
    with pytest.raises(RuntimeError, match="closed"):
        sender.write(b"x", send_handle=closed)
    with pytest.raises(OSError) as raised:
        sender.write(b"x", send_handle=owned(uv.TCP(loop)))
    assert raised.value.errno == errno.EBADF
    assert not loop.run()
    assert open_descriptors() == before


def test_a_pipe_that_would_be_unusable_does_not_connect(loop):
    failed, bound, ends = owned(uv.Pipe(loop)), owned(uv.Pipe(loop)), []
    failed.connect("server", recorder(ends))
    loop.run()
    assert [error.errno for error in ends] == [errno.ENOENT]
    with pytest.raises(OSError, match="with a new handle"):
        failed.connect("server", print)
    bound.bind("client")
    with pytest.raises(OSError, match="bound or shut down"):
        bound.connect("server", print)


def test_close_removes_its_own_socket_file_after_a_chdir(loop, tmp_path):
    namesake = tmp_path / "other" / "app"
    namesake.parent.mkdir()
    namesake.touch()
    server = uv.Pipe(loop)
    server.bind("app")
    os.chdir("other")
    server.close()
    assert namesake.exists()
    assert not (tmp_path / "app").exists()


def test_accept_after_a_failed_read_is_refused_and_does_not_spin(loop):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        receiver = owned(uv.Pipe(loop, ipc=True))
        receiver.open(ours)
        receiver.write(b"unread, so that closing resets")
        socket.send_fds(theirs, [b"x"], [1])
        receiver.read_start(lambda *_: theirs.close())
        loop.run()
    assert receiver.pending_count == 1
    with pytest.raises(OSError, match="not readable"):
        receiver.accept(None)
