"""`Guest`, with `select` as the foreign event loop."""

import asyncio
import select
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pylibuv import aio, node, uv
from pylibuv.embed import Guest
from support.handles import owned


@pytest.fixture
def guest(loop):
    with Guest(loop) as guest:
        settle(guest)
        yield guest


def readable(guest, seconds=0):
    return bool(select.select([guest.backend_fd], [], [], seconds)[0])


def settle(guest):
    """Step until the host would go to sleep."""
    for _ in range(10):
        guest.step()
        if guest.backend_timeout != 0 and not readable(guest):
            return
    pytest.fail("the host would spin")


def host_until(guest, condition):
    """Go on from a sleep with no timeout, so that a missed wake-up shows."""
    timeout = -1
    while not condition():
        assert readable(guest, 30 if timeout < 0 else timeout / 1000) or timeout >= 0
        guest.step()
        timeout = guest.backend_timeout


def test_an_empty_loop_lets_the_host_sleep(guest):
    assert (guest.step(), guest.backend_timeout, readable(guest)) == (False, -1, False)
    assert not guest.loop.alive


def test_a_new_timer_wakes_the_host(guest):
    owned(uv.Timer(guest.loop)).start(print, 60_000)
    assert readable(guest)
    assert guest.step()
    assert not readable(guest)
    assert 0 < guest.backend_timeout <= 60_000


def test_the_timeout_counts_from_now(guest):
    owned(uv.Timer(guest.loop)).start(print, 60_000)
    settle(guest)
    time.sleep(0.02)
    assert guest.backend_timeout <= 59_985


def test_a_new_watcher_wakes_the_host(guest):
    seen = []
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.send(b"x")
        poll = uv.Poll(guest.loop, ours)
        poll.start(uv.READABLE, lambda *_: (seen.append(ours.recv(1)), poll.close()))
        host_until(guest, lambda: seen)
    assert seen == [b"x"]


STARTERS = {
    "tick": lambda aloop, done: node.next_tick(done),
    "microtask": lambda aloop, done: node.queue_microtask(done),
    "immediate": lambda aloop, done: node.set_immediate(done),
    "timeout": lambda aloop, done: node.set_timeout(done),
    "promise": lambda aloop, done: node.Promise.resolve().then(done),
    "fs": lambda aloop, done: node.fs.stat(".", done),
    "call_soon": lambda aloop, done: aloop.call_soon(done),
    "call_later": lambda aloop, done: aloop.call_later(0.001, done),
    "call_soon_threadsafe": lambda aloop, done: aloop.call_soon_threadsafe(done),
    "executor": lambda aloop, done: aloop.run_in_executor(None, int).add_done_callback(done),
}


@pytest.fixture
def aloop(guest):
    node.attach(guest.loop)
    aloop = aio.attach(guest.loop)
    settle(guest)
    return aloop


@pytest.mark.parametrize("name", STARTERS)
def test_what_a_layer_starts_between_steps_wakes_the_host(guest, aloop, name):
    for _ in range(2):  # the first use may wake it only by making a handle
        seen = []
        STARTERS[name](aloop, lambda *_, seen=seen: seen.append(name))
        host_until(guest, seen.__len__)
        settle(guest)


def test_settling_between_steps_wakes_the_host(guest, aloop):
    seen = []
    promise, resolve, _ = node.Promise.with_resolvers()
    promise.then(seen.append)
    settle(guest)
    resolve(1)
    host_until(guest, lambda: seen)


def test_using_a_transport_between_steps_wakes_the_host(guest, aloop):
    events = []

    class Protocol(asyncio.Protocol):
        def data_received(self, data):
            events.append(data)

        def connection_lost(self, error):
            events.append("lost")

    ours, theirs = socket.socketpair()
    opening = aloop.create_task(aloop.connect_accepted_socket(Protocol, ours))
    host_until(guest, opening.done)
    transport, _ = opening.result()

    transport.pause_reading()
    theirs.send(b"x")
    settle(guest)
    transport.resume_reading()
    host_until(guest, lambda: events)
    settle(guest)

    transport.write(bytes(4_000_000))
    with theirs, theirs.makefile("rb") as file, ThreadPoolExecutor(1) as pool:
        received = pool.submit(file.read)
        host_until(guest, lambda: transport.get_write_buffer_size() == 0)
        settle(guest)
        transport.close()
        host_until(guest, lambda: "lost" in events)
        assert len(received.result()) == 4_000_000


def test_unrefd_handles_work_and_do_not_make_the_host_spin(guest):
    seen = []
    wake = owned(uv.Async(guest.loop, seen.append))
    wake.unref()
    settle(guest)
    wake.send()
    host_until(guest, lambda: seen)
    settle(guest)
    assert (seen, guest.loop.alive) == ([wake], False)


def test_another_thread_can_wake_the_host(guest):
    thread = threading.Thread(target=guest.wake)
    thread.start()
    thread.join()
    assert readable(guest)


def test_each_exception_comes_out_of_a_step(guest):
    def fail(idle):
        idle.close()
        raise KeyError

    for _ in range(2):
        uv.Idle(guest.loop).start(fail)
    for _ in range(2):
        assert guest.backend_timeout == 0
        with pytest.raises(KeyError):
            guest.step()
    settle(guest)


def test_a_step_inside_a_step_is_refused(guest):
    uv.Idle(guest.loop).start(lambda idle: (idle.close(), guest.step()))
    with pytest.raises(RuntimeError, match="cannot step the loop while it is running"):
        guest.step()


def test_a_callback_may_close_the_guest(guest):
    uv.Idle(guest.loop).start(lambda idle: (idle.close(), guest.close()))
    guest.step()
    assert guest.closed
    assert guest.loop.run() is False


def test_closing_one_guest_leaves_another(guest):
    Guest(guest.loop).close()
    settle(guest)
    owned(uv.Timer(guest.loop)).start(print, 60_000)
    assert readable(guest)


def test_closing_the_loop_tells_the_host_while_the_descriptor_is_open(loop):
    seen = []
    guest = Guest(loop, lambda: seen.append(select.select([fd], [], [], 0)))
    fd = guest.backend_fd
    loop.close()
    guest.close()
    assert len(seen) == 1
    for use in (guest.step, guest.wake, lambda: guest.backend_fd, lambda: guest.backend_timeout):
        with pytest.raises(RuntimeError, match="the guest is closed"):
            use()


def test_bad_arguments(loop):
    for arguments in [(None,), (3,), (loop, 3)]:
        with pytest.raises(TypeError):
            Guest(*arguments)
    with uv.Loop.from_pointer(loop.pointer) as borrowed:
        with pytest.raises(RuntimeError, match="belongs to a host"):
            Guest(borrowed)
    with pytest.raises(RuntimeError, match="the guest is closed"):
        Guest.__new__(Guest).step()
    loop.close()
    with pytest.raises(RuntimeError, match="the loop is closed"):
        Guest(loop)
