"""The order of libuv's phases on each side of 1.45 and 1.48. "→1" is a run that returned True."""

import os
import time

import pytest

from pylibuv import uv
from pylibuv.uv import RunMode

SCENARIOS = []


def scenario(old, new=None):
    def register(function):
        SCENARIOS.append(pytest.param(function, old, new or old, id=function.__name__))
        return function

    return register


class Stage:
    """Makes handles that log their name and then run `then(handle)`."""

    def __init__(self, loop):
        self.loop, self.log = loop, []

    def logger(self, name, then=None):
        def callback(handle, *details):
            self.log.append(name)
            if then:
                then(handle)

        return callback

    def timer(self, timeout=0, then=None, name="timer", repeat=0):
        timer = uv.Timer(self.loop)
        timer.start(self.logger(name, then), timeout, repeat)
        return timer

    def phase(self, kind, then=None, name=None):
        handle = kind(self.loop)
        handle.start(self.logger(name or kind.__name__.lower(), then))
        return handle

    def poll(self, then=None):
        def stop_first(handle):
            handle.stop()
            if then:
                then(handle)

        read_end, write_end = os.pipe()
        os.write(write_end, b"x")
        uv.Poll(self.loop, read_end).start(uv.READABLE, self.logger("poll", stop_first))
        os.close(read_end)
        os.close(write_end)

    def run(self, mode=RunMode.DEFAULT, times=1):
        for _ in range(times):
            self.log.append(f"→{self.loop.run(mode):d}")


@scenario("timer idle prepare check →1", "idle prepare check timer →1")
def once_due_timer(stage):
    for kind in uv.Idle, uv.Prepare, uv.Check:
        stage.phase(kind)
    stage.timer()
    stage.run(RunMode.ONCE)


@scenario("timer poll →0", "poll timer →0")
def nowait_timer_vs_poll(stage):
    stage.timer()
    stage.poll()
    stage.run(RunMode.NOWAIT)


@scenario("check →1 timer →0", "check timer →0 →0")
def nowait_timer_from_check(stage):
    stage.phase(uv.Check, lambda check: (stage.timer(), check.stop()))
    stage.run(RunMode.NOWAIT, times=2)


@scenario("timer timer →1", "timer →1")
def once_repeating_timer(stage):
    stage.timer(0, lambda _: time.sleep(0.005), repeat=1)
    stage.run(RunMode.ONCE)


@scenario("timer timer2 →0", "timer →1")
def once_waits_for_next_timer(stage):
    stage.timer(0, lambda _: stage.timer(1, name="timer2"))
    stage.run(RunMode.ONCE)


@scenario("timer close →0 →0", "timer →1 close →0")
def once_close_in_timer(stage):
    stage.timer(0, lambda timer: timer.close(stage.logger("close")))
    stage.run(RunMode.ONCE, times=2)


@scenario("prepare check timer prepare check →0", "prepare check timer →0")
def default_last_timer(stage):
    def bring_forward(_):
        if stage.log == ["prepare"]:
            timer.start(stage.logger("timer"), 0)

    stage.phase(uv.Prepare, bring_forward).unref()
    stage.phase(uv.Check).unref()
    timer = stage.timer(3_600_000)
    stage.run()


@scenario("timer idle prepare check →1", "timer →1")
def default_stop_in_timer(stage):
    for kind in uv.Idle, uv.Prepare, uv.Check:
        stage.phase(kind)
    stage.timer(0, lambda _: stage.loop.stop())
    stage.run()


@scenario("idle check →1", "idle check timer →1")
def default_stop_in_check(stage):
    stage.phase(uv.Idle)
    stage.phase(uv.Check, lambda _: (stage.timer(), stage.loop.stop()))
    stage.run()


@scenario("idle check →0", "idle check timer →0")
def default_unref_timer_at_exit(stage):
    stage.phase(uv.Idle).unref()
    stage.phase(uv.Check, lambda check: (stage.timer().unref(), check.stop()))
    stage.run()


@scenario("timer timer timer check →0", "timer check timer check timer →0")
def zero_timer_restart(stage):
    def restart(timer):
        if stage.log.count("timer") < 3:
            timer.start(stage.logger("timer", restart), 0)

    stage.phase(uv.Check).unref()
    stage.timer(0, restart)
    stage.run()


@scenario("timer active timer2 →0", "timer inactive timer2 →0")
def due_sibling_is_active(stage):
    stage.timer(0, lambda _: stage.log.append("active" if second.active else "inactive"))
    second = stage.timer(name="timer2")
    stage.run()


@scenario("timer idle prepare poll check close idle prepare check →1")
def default_full_lap(stage):
    stage.phase(uv.Idle)
    stage.phase(uv.Prepare)
    stage.poll()
    stage.timer()
    uv.Timer(stage.loop).close(stage.logger("close"))
    stage.phase(uv.Check, lambda _: stage.log.count("check") == 2 and stage.loop.stop())
    stage.run()


@scenario("poll check timer →0")
def check_before_timer_after_io(stage):
    stage.poll(lambda _: (stage.timer(), stage.phase(uv.Check, uv.Check.stop)))
    stage.run()


@scenario("timer timer2 idle2 idle async close(B) close(A) →0")
def order_within_a_phase(stage):
    wake = uv.Async(stage.loop, stage.logger("async"))
    wake.unref()
    wake.send()
    wake.send()
    stage.timer()
    stage.timer(name="timer2")
    stage.phase(uv.Idle).unref()
    stage.phase(uv.Idle, name="idle2").unref()
    for name in "AB":
        uv.Timer(stage.loop).close(stage.logger(f"close({name})"))
    stage.run()


@scenario("→0 →1 timer →0")
def dead_or_stopped_loop(stage):
    timer = stage.timer()
    timer.unref()
    stage.run()
    timer.ref()
    stage.loop.stop()
    stage.run(times=2)


@pytest.mark.parametrize(("play", "old", "new"), SCENARIOS)
def test_order(loop, play, old, new):
    stage = Stage(loop)
    play(stage)
    assert " ".join(stage.log) == (old if loop.libuv_version < (1, 45) else new)


def test_two_versions_take_turns_in_one_process():
    with uv.Loop(libuv="1.44") as old, uv.Loop(libuv="1.50") as new:
        stages = Stage(old), Stage(new)
        for stage in stages * 2:
            stage.timer(0, uv.Timer.close)
            stage.phase(uv.Check, uv.Check.close)
            stage.loop.run(RunMode.NOWAIT)
        assert stages[0].log == ["timer", "check"] * 2
        assert stages[1].log == ["check", "timer"] * 2
