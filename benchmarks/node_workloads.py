"""The Python side of node_race.py. Each workload has a twin in node_workloads.js."""

import json
import sys
import time

from pylibuv import node
from pylibuv.node import (
    Promise,
    async_function,
    clear_timeout,
    next_tick,
    queue_microtask,
    set_immediate,
    set_timeout,
)


def chain(schedule):
    """Each callback schedules the next."""

    def workload(count, done):
        ran = 0

        def step():
            nonlocal ran
            ran += 1
            if ran < count:
                schedule(step)
            else:
                done(ran)

        schedule(step)

    return workload


def batch(schedule):
    """All are scheduled, and then all run."""

    def workload(count, done):
        ran = 0

        def step():
            nonlocal ran
            ran += 1
            if ran == count:
                done(ran)

        for _ in range(count):
            schedule(step)

    return workload


def then_chain(count, done):
    def increment(value):
        return value + 1

    promise = Promise.resolve(0)
    for _ in range(count):
        promise = promise.then(increment)
    promise.then(done)


@async_function
async def await_loop(count, done):
    total = 0
    for _ in range(count):
        total += await Promise.resolve(1)
    done(total)


def timers_cleared(count, done):
    def never():
        raise AssertionError("a cleared timer fired")

    for _ in range(count):
        clear_timeout(set_timeout(never, 1000))
    done(count)


def timers_fired(count, done):
    ran = 0

    def step():
        nonlocal ran
        ran += 1
        if ran == count:
            done(ran)

    for _ in range(count):
        set_timeout(step, 1)


WORKLOADS = {
    "tick_chain": chain(next_tick),
    "tick_batch": batch(next_tick),
    "microtask_chain": chain(queue_microtask),
    "microtask_batch": batch(queue_microtask),
    "immediate_chain": chain(set_immediate),
    "immediate_batch": batch(set_immediate),
    "then_chain": then_chain,
    "await_loop": await_loop,
    "timers_cleared": timers_cleared,
    "timers_fired": timers_fired,
}


def measure(name, count, repeats):
    """Run the workload `repeats` times, and print the seconds that each run took."""
    seconds = []

    def start():
        began = time.perf_counter()

        def done(result):
            seconds.append(time.perf_counter() - began)
            assert result == count
            if len(seconds) < repeats:
                set_immediate(start)
            else:
                print(json.dumps(seconds))

        WORKLOADS[name](count, done)

    set_immediate(start)


if __name__ == "__main__":
    node.run(lambda: measure(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
