"""The rules of joined writes, each on a loop that is really holding."""

import asyncio
import ctypes
import os
import socket
import ssl
import tempfile
import threading
import time

import pytest

import pylibuv
from support.connections import read_to_end, reset, tls_context, turns, unread, until
from support.holding import BUSY_WRITES, KINDS, link_of
from support.system import IS_WINDOWS

PLAIN_KINDS = [kind for kind in KINDS if kind != "tls"]


@pytest.fixture(params=KINDS)
def link(request, our_loop):
    link = our_loop.run_until_complete(link_of(request.param))
    yield link
    link.close()
    our_loop.run_until_complete(link.protocol.lost)


def only(*kinds):
    return pytest.mark.parametrize("link", kinds, indirect=True)


# Only when busy


async def test_a_quiet_loop_sends_at_once(our_loop, link):
    for _ in range(5):
        for _ in range(BUSY_WRITES - 1):
            link.transport.write(b"x")
            assert link.arrived() == b"x"
        await asyncio.sleep(0)


async def test_a_loop_that_was_busy_is_quiet_again(our_loop, link):
    link.hold()
    await turns(2)
    link.transport.write(b"!")
    assert link.arrived() == b"held!"


def test_nothing_is_held_outside_a_turn(our_loop, link):
    assert link.sends_at_once()


async def test_nothing_is_held_for_another_thread(our_loop, link):
    link.hold()
    thread = threading.Thread(target=link.transport.write, args=[b"!"])
    thread.start()
    thread.join()
    assert link.arrived() == b"held!"


@only("tcp", "tls")
@pytest.mark.parametrize("method", ["write", "writelines"])
async def test_many_writes_become_few_segments_and_records(our_loop, link, method):
    link.hold()
    for _ in range(1000):
        getattr(link.transport, method)(b"ab" if method == "write" else [b"a", bytearray(b"b")])
    await asyncio.sleep(0)
    info = link.peer.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 160)
    assert int.from_bytes(info[152:156], "little") < 200  # tcpi_data_segs_in
    assert unread(link.peer) < 2004 + 200 * 30  # a record adds some 30 bytes
    assert link.arrived() == b"held" + b"ab" * 1000


# Not for long


async def test_held_bytes_leave_before_the_next_turn(our_loop, link):
    link.hold()
    await asyncio.sleep(0)
    assert link.arrived() == b"held"


async def test_held_bytes_leave_while_a_callback_blocks(our_loop, link):
    for _ in range(3):
        assert link.hold() == link.wait_for(4)
        time.sleep(0.05)  # the sender thread goes to sleep too


async def test_held_bytes_leave_while_a_callback_holds_the_gil(our_loop, link):
    class PollFd(ctypes.Structure):
        fd = ctypes.c_void_p if IS_WINDOWS else ctypes.c_int
        _fields_ = [("fd", fd), ("events", ctypes.c_short), ("found", ctypes.c_short)]

    poll_with_gil = ctypes.PyDLL("ws2_32").WSAPoll if IS_WINDOWS else ctypes.PyDLL(None).poll
    readable = 0x100 if IS_WINDOWS else 1
    link.hold()
    assert poll_with_gil(ctypes.byref(PollFd(link.peer.fileno(), readable)), 1, 30_000) == 1
    assert link.arrived() == b"held"


@only("tcp")
@pytest.mark.counts_threads
async def test_the_sender_thread_does_not_wake_for_an_idle_loop(our_loop, link):
    def switches():
        others = set(os.listdir("/proc/self/task")) - {str(threading.get_native_id())}
        found = {}
        for thread in others:
            with open(f"/proc/self/task/{thread}/status") as status:
                found[thread] = [line for line in status if "ctxt_switches" in line]
        return found

    link.hold()
    assert switches()
    async with asyncio.timeout(20):
        before = None
        while before != (before := switches()):
            await asyncio.sleep(0.1)


# Not many


@pytest.mark.parametrize("high, most", [(None, 65536), (1000, 1000), (10**9, 65536)])
async def test_no_more_than_the_limit_is_held(our_loop, link, high, most):
    link.transport.set_write_buffer_limits(high)
    waiting = len(link.hold())
    for _ in range(300):
        link.transport.write(bytes(700))
        waiting += 700 - len(link.arrived())
        assert waiting <= most
    assert link.protocol.calls == ["made"]


async def test_a_high_water_mark_of_zero_holds_nothing(our_loop, link):
    link.hold()
    link.transport.set_write_buffer_limits(0)
    assert link.arrived() == b"held" and link.sends_at_once()


async def test_a_large_write_takes_the_held_bytes_along(our_loop, link):
    link.hold()
    link.transport.write(bytes(20_000))
    assert link.arrived() == b"held" + bytes(20_000)


# Sent before anyone can tell

USES = {
    "close": lambda transport: transport.close(),
    "abort": lambda transport: transport.abort(),
    "size": lambda transport: transport.get_write_buffer_size(),
    "getsockname": lambda transport: transport.get_extra_info("socket").getsockname(),
    "fileno": lambda transport: transport.get_extra_info("socket").fileno(),
    "dup": lambda transport: transport.get_extra_info("socket").dup().close(),
    "shutdown": lambda transport: transport.get_extra_info("socket").shutdown(socket.SHUT_WR),
    "setsockopt": lambda transport: transport.get_extra_info("socket").setsockopt(
        socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1
    ),
}


@pytest.mark.parametrize("use", USES)
async def test_held_bytes_go_first(our_loop, link, use):
    link.hold()
    USES[use](link.transport)
    assert link.peer.recv(99) == b"held"


@only(*PLAIN_KINDS)
async def test_held_bytes_go_before_the_end_of_file(our_loop, link):
    link.hold()
    link.transport.write_eof()
    assert (link.peer.recv(99), link.peer.recv(99)) == (b"held", b"")


async def test_held_bytes_go_before_a_file(our_loop, link):
    with tempfile.TemporaryFile() as file:
        file.write(b" and a file")
        file.flush()
        link.hold()
        await our_loop.sendfile(link.transport, file)
    assert link.wait_for(15) == b"held and a file"


async def test_held_bytes_go_before_tls_begins(our_loop, link):
    link.hold()
    upgrade = our_loop.start_tls(link.transport, link.protocol, tls_context(True), server_side=True)
    waited_for = upgrade.send(None)
    assert link.arrived() == b"held"
    waited_for.cancel()
    upgrade.close()


@only("given socket")
@pytest.mark.parametrize("close", ["close", "bound close", "detach", "from C"])
async def test_the_programs_own_socket_object_may_be_used_and_closed(our_loop, link, close):
    bound_close = link.sock.close
    link.hold()
    link.sock.send(b"!")
    assert link.arrived() == b"held!" and type(link.sock) is socket.socket
    link.hold()
    assert link.sock.__class__ is socket.socket and link.arrived() == b"held"
    link.hold()
    {
        "close": lambda: link.sock.close(),
        "bound close": bound_close,
        "detach": lambda: socket.close(link.sock.detach()),
        "from C": lambda: socket.socket.__base__.close(link.sock),
    }[close]()
    assert await read_to_end(link.peer) == b"held"


async def test_nothing_is_held_once_the_descriptor_is_known(our_loop, link):
    link.hold()
    link.transport.get_extra_info("socket").fileno()
    assert link.arrived() == b"held" and link.sends_at_once()


@only("tls")
async def test_the_tls_session_may_be_used(our_loop, link):
    link.hold()
    session = link.transport.get_extra_info("ssl_object")
    session.write(b" by hand")
    link.transport.write(b" and more")
    assert link.wait_for(21) == b"held by hand and more"


@pytest.mark.parametrize("ending", [None, KeyboardInterrupt, SystemExit])
def test_held_bytes_go_when_the_run_ends(our_loop, link, ending):
    def last():
        link.hold()
        if ending:
            raise ending
        our_loop.stop()

    our_loop.call_soon(last)
    try:
        our_loop.run_forever()
    except (KeyboardInterrupt, SystemExit) as error:
        assert type(error) is ending
    assert link.arrived() == b"held"


@only("tcp")
async def test_held_bytes_go_before_a_child_is_started(our_loop, link):
    link.hold()
    starting = our_loop.subprocess_exec(asyncio.SubprocessProtocol, "true")
    starting.send(None)
    assert link.arrived() == b"held"
    await asyncio.sleep(0)
    with pytest.raises(StopIteration) as started:
        starting.send(None)
    child = started.value.value[0]
    await until(lambda: child.get_returncode() is not None)
    child.close()


async def test_only_what_the_kernel_refuses_is_a_backlog(our_loop, link):
    sent = len(link.hold())
    assert link.transport.get_write_buffer_size() == 0
    while "pause" not in link.protocol.calls:
        link.transport.write(bytes(5000))
        sent += 5000
    high = link.transport.get_write_buffer_limits()[1]
    assert high < link.transport.get_write_buffer_size() < high + 66_000
    while sent:
        sent -= len(link.arrived())
        await asyncio.sleep(0)
    assert link.protocol.calls == ["made", "pause", "resume"]


@only("tcp", "tls", "given socket")
@pytest.mark.parametrize("found_by", ["the loop", "the sender thread"])
async def test_an_error_of_held_bytes_reaches_connection_lost(our_loop, link, found_by):
    witness = await link_of("tcp")
    link.hold()
    reset(link.peer)
    link.transport.write(b"more")
    if found_by == "the sender thread":
        witness.transport.write(b"later")  # the thread sends all of a loop's bytes in one go
        assert witness.wait_for(5) == b"later"
    witness.close()
    assert isinstance(await link.protocol.lost, ConnectionError)
    assert link.protocol.calls == ["made", "lost"]


# Off


@pytest.mark.parametrize("switch", ["write_joining", "debug"])
async def test_it_can_be_switched_off_at_any_time(our_loop, link, switch):
    link.hold()
    our_loop.set_debug(True) if switch == "debug" else setattr(our_loop, switch, False)
    link.transport.write(b"!")
    assert link.arrived() == b"held!" and link.sends_at_once()


@pytest.mark.parametrize("value, joining", [("0", False), ("1", True), ("", True)])
def test_the_environment_sets_the_switch(monkeypatch, value, joining):
    monkeypatch.setenv("PYLIBUV_WRITE_JOINING", value)
    loop = pylibuv.new_event_loop()
    assert loop.write_joining is joining
    loop.close()


async def test_tls_through_the_ssl_module_holds_records(our_loop, monkeypatch):
    monkeypatch.setattr(ssl.SSLContext, "sslobject_class", type("Own", (ssl.SSLObject,), {}))
    link = await link_of("tls")
    assert link.hold() == link.wait_for(4)
    link.close()
    await link.protocol.lost
