"""`Guest`, with `select` as the foreign event loop."""

import select
import socket
import threading
import time

import pytest

from pylibuv import uv
from pylibuv.embed import Guest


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
    uv.Timer(guest.loop).start(print, 60_000)
    assert readable(guest)
    assert guest.step()
    assert not readable(guest)
    assert 0 < guest.backend_timeout <= 60_000


def test_the_timeout_counts_from_now(guest):
    uv.Timer(guest.loop).start(print, 60_000)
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


def test_unrefd_handles_work_and_do_not_make_the_host_spin(guest):
    seen = []
    wake = uv.Async(guest.loop, seen.append)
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
    uv.Timer(guest.loop).start(print, 60_000)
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
