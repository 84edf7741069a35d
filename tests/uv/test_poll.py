import errno
import os
import socket

import pytest

from pylibuv import uv
from support.handles import owned


@pytest.fixture
def pair():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        yield ours, theirs


def watch(loop, fd, events=uv.READABLE):
    """Return a started handle and the list of its calls."""
    poll, calls = owned(uv.Poll(loop, fd)), []
    poll.start(events, lambda handle, events, error: calls.append((events, error)))
    return poll, calls


def test_it_reports_the_events_that_hold(loop, pair):
    ours, theirs = pair
    poll, calls = watch(loop, ours, uv.READABLE | uv.WRITABLE)
    loop.run(uv.RunMode.NOWAIT)
    theirs.send(b"x")
    loop.run(uv.RunMode.NOWAIT)
    assert calls == [(uv.WRITABLE, None), (uv.READABLE | uv.WRITABLE, None)]
    assert poll.fileno() == ours.fileno()


def test_an_error_on_the_descriptor_is_an_oserror(loop):
    reader, writer = os.pipe()
    os.close(reader)
    poll, calls = watch(loop, writer, uv.WRITABLE)
    loop.run()
    os.close(writer)
    assert [(events, error.errno) for events, error in calls] == [(0, errno.EBADF)]


@pytest.mark.parametrize("blocking", [True, False])
def test_the_descriptor_keeps_its_mode_and_stays_open(loop, pair, blocking):
    ours, _ = pair
    ours.setblocking(blocking)
    poll, _ = watch(loop, ours)
    assert os.get_blocking(ours.fileno()) == blocking
    poll.close()
    loop.run()
    assert os.get_blocking(ours.fileno()) == blocking


def test_the_descriptor_may_be_closed_under_the_handle(loop, pair):
    ours, theirs = pair
    poll, calls = watch(loop, ours)
    ours.close()
    theirs.send(b"x")
    loop.run(uv.RunMode.NOWAIT)
    poll.start(uv.READABLE, lambda handle, events, error: handle.close())
    assert (loop.run(), calls) == (False, [(uv.READABLE, None)])


def test_two_handles_on_one_descriptor_are_independent(loop, pair):
    ours, theirs = pair
    (_, first), (_, second) = watch(loop, ours), watch(loop, ours)
    loop.run(uv.RunMode.NOWAIT)
    uv.Poll(loop, ours).close()
    theirs.send(b"x")
    loop.run(uv.RunMode.NOWAIT)
    assert first == second == [(uv.READABLE, None)]


def test_a_closed_handle_on_a_readable_descriptor_lets_the_loop_sleep(loop, pair):
    ours, theirs = pair
    theirs.send(b"x")
    poll, _ = watch(loop, ours)
    loop.run(uv.RunMode.NOWAIT)
    poll.close()
    turns = []
    counter = owned(uv.Check(loop))
    counter.start(turns.append)
    counter.unref()
    owned(uv.Timer(loop)).start(lambda timer: None, 30)
    loop.run()
    assert len(turns) < 10


@pytest.mark.parametrize("path", [__file__, os.devnull])
def test_a_file_cannot_be_polled(loop, path):
    with open(path) as file, pytest.raises(PermissionError):
        uv.Poll(loop, file)


@pytest.mark.parametrize(
    ("fd", "error"), [(99_999, OSError), (-1, ValueError), (2**40, OverflowError), ("0", TypeError)]
)
def test_a_bad_descriptor_is_refused(loop, fd, error):
    with pytest.raises(error):
        uv.Poll(loop, fd)


@pytest.mark.parametrize("events", [16, -1])
def test_unknown_events_are_refused(loop, pair, events):
    with pytest.raises(ValueError, match="events must combine"):
        watch(loop, pair[0], events)


def test_a_loop_watches_another_but_two_cannot_watch_each_other(loop, libuv, pair):
    woken = []
    with uv.Loop(libuv) as inner:
        watching = uv.Poll(loop, inner.backend_fd)
        with pytest.raises(OSError) as refusal:
            uv.Poll(inner, loop.backend_fd)
        assert refusal.value.errno == errno.ELOOP
        writable = uv.Poll(inner, pair[0])
        writable.start(uv.WRITABLE, lambda *_: None)
        inner.run(uv.RunMode.NOWAIT)
        watching.start(uv.READABLE, lambda poll, *rest: (woken.append(rest), poll.close()))
        loop.run()
        writable.close()
        uv.Poll(inner, loop.backend_fd).close()
    assert woken == [(uv.READABLE, None)]
