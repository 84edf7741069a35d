"""Ticks, microtasks, timers and immediates: what the recorded cases cannot show."""

import gc
import random
import time
import weakref
from fractions import Fraction

import pytest

from pylibuv import node, uv
from support.child import output_of

SCHEDULERS = [
    node.next_tick,
    node.queue_microtask,
    node.set_timeout,
    node.set_interval,
    node.set_immediate,
]


class Thing:
    def method(self):
        pass


@pytest.mark.parametrize("schedule", SCHEDULERS)
def test_a_callback_must_be_callable(schedule):
    with pytest.raises(TypeError, match="must be callable, not int"):
        schedule(1)
    with pytest.raises(TypeError):
        schedule()
    with pytest.raises(TypeError):
        schedule(print, end="")


@pytest.mark.parametrize("args", [(), (None,), ((1, 2),), (1, 2), tuple(range(20))])
def test_arguments_arrive_as_given(loop, args):
    seen = []

    def record(*received):
        seen.append(received)

    def main():
        node.next_tick(record, *args)
        node.set_timeout(record, 1, *args)
        node.set_immediate(record, *args)

    node.run(main, loop=loop)
    assert seen == [args] * 3


def test_delays_of_every_numeric_kind(loop):
    seen = []

    def main():
        for ms in (None, True, 10**100, -(10**100), Fraction(3, 2), Fraction(10**400)):
            node.set_timeout(seen.append, ms, ms)
        node.set_timeout(lambda: seen.append("keyword"), ms=1)
        with pytest.raises(TypeError, match="ms must be a number, not str"):
            node.set_timeout(print, "5")

    node.run(main, loop=loop)
    assert seen == [None, True, 10**100, -(10**100), Fraction(3, 2), Fraction(10**400), "keyword"]


def test_clearing_takes_none_but_not_the_wrong_kind(loop):
    def main():
        for clear in (node.clear_timeout, node.clear_interval, node.clear_immediate):
            assert clear(None) is None
        with pytest.raises(TypeError):
            node.clear_timeout(node.set_immediate(int))
        with pytest.raises(TypeError):
            node.clear_immediate(node.set_timeout(int))

    node.run(main, loop=loop)


def test_handles_cannot_be_made_directly():
    for kind in (node.Timeout, node.Immediate):
        with pytest.raises(TypeError):
            kind()


@pytest.mark.parametrize("count", [255, 256, 257, 512, 1000])
def test_queues_keep_their_order_at_any_length(loop, count):
    seen = []

    def tick(number):
        seen.append(number)
        if number + count < 3 * count:
            node.next_tick(tick, number + count)

    node.run(lambda: [node.next_tick(tick, number) for number in range(count)], loop=loop)
    assert seen == list(range(3 * count))


def test_many_delays_fire_once_each_and_never_early(loop):
    rng = random.Random(1)
    early, fired, kept = [], [], []

    def fire(index, due):
        fired.append(index)
        if uv.hrtime() // 1_000_000 < due:
            early.append(index)

    def main():
        timers = []
        for index in range(600):
            ms = rng.randrange(1, 120)
            due = uv.hrtime() // 1_000_000 + ms - 1  # libuv may use a clock that is 1 ms coarse
            timers.append((index, node.set_timeout(fire, ms, index, due)))
        rng.shuffle(timers)
        for _, timer in timers[:450]:
            node.clear_timeout(timer)
        kept.extend(index for index, _ in timers[450:])

    node.run(main, loop=loop)
    assert (sorted(fired), early) == (sorted(kept), [])


def test_queues_drain_after_plain_uv_callbacks(loop):
    seen = []

    def on_check(handle):
        seen.append(handle.data)
        node.Promise.resolve().then(lambda _: seen.append("promise"))
        node.next_tick(seen.append, "tick")
        handle.close()

    node.attach(loop)
    for _ in range(2):
        check = uv.Check(loop)
        check.data = "check"
        check.start(on_check)
    loop.run(uv.RunMode.NOWAIT)
    assert seen == ["check", "tick", "promise"] * 2


def test_on_a_plain_loop_an_exception_comes_out_and_the_rest_waits(loop):
    seen = []
    node.attach(loop)
    node.set_timeout(lambda: 1 / 0)
    node.set_timeout(seen.append, 1, "timer")
    node.set_immediate(lambda: [][0])
    node.set_immediate(seen.append, "immediate")
    time.sleep(0.003)
    with pytest.raises(ZeroDivisionError):
        loop.run()
    assert seen == []
    with pytest.raises(IndexError):
        loop.run()
    loop.run()
    assert sorted(seen) == ["immediate", "timer"]


def test_a_loop_handler_takes_exceptions_and_nothing_is_lost(loop):
    seen = []
    loop.exception_handler = lambda error: seen.append(type(error))
    node.attach(loop)
    node.next_tick(lambda: 1 / 0)
    node.next_tick(seen.append, "tick")
    node.Promise.reject(KeyError())
    loop.run()
    assert seen == [ZeroDivisionError, "tick", KeyError]


@pytest.mark.parametrize("schedule", SCHEDULERS)
def test_detaching_in_a_callback_drops_the_rest(loop, schedule):
    seen = []
    node.attach(loop)
    first = schedule(lambda: node.detach(loop))
    second = schedule(lambda: seen.append("second"))
    assert not loop.run()
    assert seen == []
    for handle in (first, second):
        if handle is not None:
            assert handle.unref().ref() is handle
    assert not loop.alive


@pytest.mark.parametrize("schedule", SCHEDULERS)
def test_closing_the_loop_frees_what_was_queued(loop, schedule):
    thing = Thing()
    node.attach(loop)
    thing.handle = schedule(thing.method)
    gone = weakref.ref(thing)
    del thing
    gc.collect()
    assert gone() is not None
    loop.close()
    assert gone() is None


def test_a_fired_timer_in_a_cycle_is_collected(loop):
    thing = Thing()
    node.attach(loop)
    thing.timer = node.set_timeout(thing.method)
    loop.run()
    thing.timer.refresh()
    gone = weakref.ref(thing)
    del thing
    loop.run()
    gc.collect()
    assert gone() is None


@pytest.mark.unsanitized
def test_a_long_chain_of_fired_timers_is_freed():
    source = """
        from pylibuv import node

        def main():
            global timer
            for _ in range(300_000):
                timer = node.set_timeout(id, 1, timer)

        timer = None
        node.run(main)
        del timer
        print("freed")
    """
    assert output_of(source) == ["freed"]


@pytest.mark.parametrize("endless", [False, True])
def test_other_threads_run_while_immediates_spin_and_after_they_stop(endless):
    source = f"""
        import functools, threading
        from pylibuv import node, uv

        def main():
            loop = node.current_loop()
            wake = uv.Async(loop, lambda wake: (print("woken"), node.process.exit()))
            threading.Timer(0.02, wake.send).start()
            # No Python code runs, so the interpreter never offers the GIL.
            step = functools.partial(node.set_immediate, id, None)
            if {endless}:
                step.__setstate__((node.set_immediate, (step,), None, None))
            node.set_immediate(step)

        node.run(main)
    """
    assert output_of(source, timeout=20) == ["woken"]
