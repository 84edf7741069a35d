"""Python's signal handlers, Ctrl-C first, while the loop waits."""

import os
import signal
import socket
import threading

import pytest

from pylibuv import uv
from support.handles import owned
from support.system import IS_WINDOWS

HOUR = 3_600_000


@pytest.fixture
def handled():
    """The SIGUSR1s that a Python handler has seen."""
    numbers = []
    earlier = signal.signal(signal.SIGUSR1, lambda number, frame: numbers.append(number))
    yield numbers
    signal.signal(signal.SIGUSR1, earlier)


def signal_during_wait(loop, number):
    # On Windows `kill` ends the process, whatever the number.
    send = signal.raise_signal if IS_WINDOWS else lambda number: os.kill(os.getpid(), number)
    sender = threading.Timer(0.02, send, [number])
    owned(uv.Timer(loop)).start(lambda timer: sender.start(), 0)


@pytest.mark.parametrize("with_handler", [False, True])
def test_ctrl_c_interrupts_a_blocked_run(loop, with_handler):
    loop.exception_handler = print if with_handler else None
    owned(uv.Timer(loop)).start(print, HOUR)
    signal_during_wait(loop, signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        loop.run()
    assert loop.run(uv.RunMode.NOWAIT) is True


def test_ctrl_c_interrupts_a_loop_whose_callbacks_are_all_c(loop):
    owned(uv.Idle(loop)).start(id)
    signal_during_wait(loop, signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        loop.run()


def test_ctrl_c_interrupts_the_outer_loop_after_an_inner_one_ran(loop, libuv):
    def run_inner(timer):
        with uv.Loop(libuv) as inner:
            inner.run()
        signal_during_wait(loop, signal.SIGINT)

    owned(uv.Timer(loop)).start(print, HOUR)
    owned(uv.Timer(loop)).start(run_inner, 0)
    with pytest.raises(KeyboardInterrupt):
        loop.run()


def test_a_python_handler_runs_at_once_and_may_use_the_loop(loop, handled):
    waiting = owned(uv.Timer(loop))
    waiting.start(print, HOUR)
    signal.signal(signal.SIGUSR1, lambda number, frame: waiting.stop())
    signal_during_wait(loop, signal.SIGUSR1)
    assert loop.run() is False


def test_an_earlier_wakeup_descriptor_hears_signals_and_is_put_back(loop, handled):
    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        signal.set_wakeup_fd(writer.fileno())
        try:
            owned(uv.Timer(loop)).start(lambda timer: signal.raise_signal(signal.SIGUSR1), 0)
            loop.run()
        finally:
            restored = signal.set_wakeup_fd(-1)
        assert restored == writer.fileno()
        assert list(reader.recv(9, socket.MSG_DONTWAIT)) == handled == [signal.SIGUSR1]


def test_no_wakeup_descriptor_is_left_behind(loop):
    loop.run()
    assert signal.set_wakeup_fd(-1) == -1
