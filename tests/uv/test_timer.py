import math
import time

import pytest

from pylibuv import uv
from support.handles import owned


def test_timers_fire_by_timeout_and_then_by_start(loop):
    log = []

    def start_all(timer):
        for name, timeout in (("c", 4), ("a", 2), ("b", 2)):
            owned(uv.Timer(loop)).start(lambda timer, name=name: log.append(name), timeout)

    owned(uv.Timer(loop)).start(start_all, 0)
    loop.run()
    assert log == ["a", "b", "c"]


def test_a_repeating_timer_goes_on_until_it_is_stopped(loop):
    calls = []

    def count(timer):
        calls.append(timer.repeat)
        timer.repeat += 1
        if len(calls) == 3:
            timer.stop()

    owned(uv.Timer(loop)).start(count, 0, repeat=1)
    assert (loop.run(), calls) == (False, [1, 2, 3])


def test_time_spent_outside_the_loop_does_not_shorten_a_timer(loop):
    time.sleep(0.06)
    began = time.monotonic()
    owned(uv.Timer(loop)).start(lambda timer: None, 50)
    loop.run()
    assert time.monotonic() - began > 0.047  # libuv counts whole milliseconds


def test_starting_a_timer_in_a_callback_leaves_the_clock_alone(loop):
    readings = []

    def read_clock(timer):
        readings.append(loop.now())
        time.sleep(0.003)
        timer.start(lambda timer: None, 1)
        readings.append(loop.now())

    owned(uv.Timer(loop)).start(read_clock, 0)
    loop.run()
    assert readings[0] == readings[1]


def test_again_restarts_with_the_repeat(loop):
    timer = owned(uv.Timer(loop))
    with pytest.raises(OSError, match="invalid argument"):
        timer.again()
    timer.start(lambda timer: None, 10, repeat=5000)
    timer.again()
    assert timer.due_in == 5000


@pytest.mark.parametrize(("given", "kept"), [(0.1, 1), (1.5, 2), (2.0, 2), (True, 1)])
def test_a_fraction_is_rounded_up(loop, given, kept):
    timer = owned(uv.Timer(loop))
    timer.start(lambda timer: None, given, repeat=given)
    assert (timer.due_in, timer.repeat) == (kept, kept)


@pytest.mark.parametrize("timeout", [2**64 - 1, 2**64, 10**400, 1e300, math.inf])
def test_a_huge_timeout_never_comes(loop, timeout):
    calls = []
    owned(uv.Timer(loop)).start(calls.append, timeout)
    assert (loop.run(uv.RunMode.NOWAIT), calls) == (True, [])


@pytest.mark.parametrize(
    ("timeout", "error"),
    [
        (-1, ValueError),
        (-0.5, ValueError),
        (math.nan, ValueError),
        ("1", TypeError),
        (None, TypeError),
    ],
)
def test_a_bad_timeout_is_named(loop, timeout, error):
    timer = owned(uv.Timer(loop))
    with pytest.raises(error, match="timeout must be"):
        timer.start(print, timeout)
    with pytest.raises(error, match="repeat must be"):
        timer.start(print, 1, timeout)
    assert not timer.active


def test_stop_ends_a_run_whose_timer_keeps_restarting_itself(loop):
    calls = []

    def restart(timer):
        calls.append(timer)
        loop.stop()
        timer.start(restart, 0)

    owned(uv.Timer(loop)).start(restart, 0)
    for _ in range(2):
        assert loop.run()
        assert 1 <= len(calls) <= 1002
        calls.clear()
