"""What an operation costs with `count` things at once, over its cost with a tenth as many.

Both sizes do the same number of operations in all.
"""

import asyncio
import statistics

from .checks import Stopwatch, expect
from .network import KIB, protocol_echo
from .scheduling import timer_fire


async def _growth(workload, count):
    small = statistics.harmonic_mean([await workload(count // 10) for _ in range(10)])
    return small / await workload(count)


async def _tasks_at_once(count, switches=5):
    async def spin(number):
        for _ in range(switches):
            await asyncio.sleep(0)
        return number

    with Stopwatch() as watch:
        numbers = await asyncio.gather(*[spin(number) for number in range(count)])
    expect(numbers == list(range(count)), "every task to finish")
    return watch.rate(count)


async def more_timers(count):
    return await _growth(timer_fire, count)


async def more_tasks(count):
    return await _growth(_tasks_at_once, count)


async def more_connections(count):
    trips = 10 * count
    small = await protocol_echo(trips, KIB, count // 10)
    return small / await protocol_echo(trips, KIB, count)


WORKLOADS = {more_timers: 1_000_000, more_tasks: 100_000, more_connections: 5_000}
