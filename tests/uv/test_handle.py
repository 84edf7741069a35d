import gc
import inspect
import socket
import weakref

import pytest

from pylibuv import uv
from support.handles import owned


def ignore(*arguments):
    pass


@pytest.fixture(params=["Timer", "Idle", "Prepare", "Check", "Poll"])
def startable(request, loop):
    """A handle of each kind, and a function that starts it so that it fires in the next turn."""
    kind = getattr(uv, request.param)
    reader, writer = socket.socketpair()
    if kind is uv.Poll:
        yield (
            owned(kind(loop, writer)),
            lambda handle, callback: handle.start(uv.WRITABLE, callback),
        )
    elif kind is uv.Timer:
        yield owned(kind(loop)), lambda handle, callback: handle.start(callback, 0)
    else:
        yield owned(kind(loop)), lambda handle, callback: handle.start(callback)
    reader.close()
    writer.close()


def test_start_and_stop_set_active(loop, startable):
    handle, start = startable
    assert (handle.loop, handle.active, loop.alive) == (loop, False, False)
    start(handle, ignore)
    assert (handle.active, loop.alive) == (True, True)
    handle.stop()
    assert (handle.active, loop.alive) == (False, False)


def test_an_unrefd_handle_lets_the_loop_end(loop, startable):
    handle, start = startable
    calls = []
    start(handle, lambda *arguments: calls.append(arguments[0]))
    handle.unref()
    assert (handle.has_ref(), loop.run(), calls) == (False, False, [])
    handle.ref()
    loop.run(uv.RunMode.NOWAIT)
    assert (handle.has_ref(), calls) == (True, [handle])


def test_starting_again_replaces_the_callback(loop, startable):
    handle, start = startable
    calls = []
    start(handle, lambda *arguments: calls.append("first"))
    start(handle, lambda *arguments: calls.append("second"))
    loop.run(uv.RunMode.NOWAIT)
    assert calls == ["second"]


def test_a_callback_must_be_callable(startable):
    handle, start = startable
    for use in (lambda: start(handle, "text"), lambda: handle.close("text")):
        with pytest.raises(TypeError, match="must be callable, not str"):
            use()
    assert (handle.active, handle.closed) == (False, False)


def test_the_close_callback_comes_once_from_the_loop(loop, startable):
    handle, start = startable
    calls = []
    start(handle, lambda *arguments: calls.append("fired"))
    handle.close(calls.append)
    assert (handle.closed, handle.active, calls) == (True, False, [])
    assert (loop.run(), calls) == (False, [handle])


@pytest.mark.parametrize("after_close_callback", [False, True])
def test_a_closed_handle_raises(loop, startable, after_close_callback):
    handle, start = startable
    handle.close()
    if after_close_callback:
        loop.run()
    for use in (handle.close, handle.stop, handle.ref, handle.unref, lambda: start(handle, ignore)):
        with pytest.raises(RuntimeError, match=f"{type(handle).__name__} handle is closed"):
            use()
    assert (handle.has_ref(), loop.run()) == (False, False)


def test_a_handle_may_close_itself_in_its_callback(loop, startable):
    handle, start = startable
    closed = []
    start(handle, lambda *arguments: handle.close(closed.append))
    loop.run(uv.RunMode.NOWAIT)  # a prepare or check handle alone would let poll block
    assert (loop.run(), closed) == (False, [handle])


def test_the_loop_holds_a_handle_until_it_is_closed(loop):
    timer = uv.Timer(loop)
    timer.start(lambda timer: timer.close(), 1)
    alive = weakref.ref(timer)
    del timer
    gc.collect()
    assert alive().active
    loop.run()
    assert alive() is None


def test_a_handle_is_opened_once(loop):
    with pytest.raises(RuntimeError, match="already opened"):
        owned(uv.Timer(loop)).__init__(loop)


def test_a_handle_that_was_never_opened_is_closed():
    timer = uv.Timer.__new__(uv.Timer)
    assert (timer.closed, timer.active, timer.loop) == (True, False, None)
    with pytest.raises(RuntimeError, match="closed"):
        timer.start(ignore, 0)


@pytest.mark.parametrize("not_a_loop", [None, 1, object()])
def test_a_handle_needs_a_loop(not_a_loop):
    with pytest.raises(TypeError, match="loop"):
        uv.Timer(not_a_loop)


@pytest.mark.parametrize("base", [uv.Handle, uv.Request])
def test_the_bases_cannot_be_made(base):
    with pytest.raises(TypeError):
        base()


def test_origins_are_tracked_on_request(loop):
    assert owned(uv.Timer(loop)).origin is None
    loop.track_origins = True
    assert owned(uv.Timer(loop)).origin == (__file__, inspect.currentframe().f_lineno)
