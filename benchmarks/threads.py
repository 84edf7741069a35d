"""One loop per thread: the work that two threads do in a second, over what one does.

Run it on free-threaded Python. Two processes show what the machine's cores can give at best.
"""

import argparse
import asyncio
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import harness

import pylibuv
from pylibuv import node, uv

COUNT = 1_000_000


def thin_idle():
    left = COUNT

    def turn(idle):
        nonlocal left
        left -= 1
        if not left:
            idle.close()

    with uv.Loop() as loop:
        uv.Idle(loop).start(turn)
        loop.run()
    return left


def node_ticks():
    left = 4 * COUNT

    def tick():
        nonlocal left
        left -= 1
        if left:
            node.next_tick(tick)

    node.run(tick)
    return left


def asyncio_tasks():
    async def switch():
        left = COUNT
        while left:
            left -= 1
            await asyncio.sleep(0)
        return left

    return pylibuv.run(switch())


ROWS = {work.__name__: work for work in (thin_idle, node_ticks, asyncio_tasks)}
POOLS = {"threads": ThreadPoolExecutor, "processes": ProcessPoolExecutor}


def speed_up(work, pool_class):
    def seconds(pool, copies):
        began = time.perf_counter()
        if any(job.result() for job in [pool.submit(work) for _ in range(copies)]):
            sys.exit(f"{work.__name__} left work undone")
        return time.perf_counter() - began

    with pool_class(2) as pool:
        seconds(pool, 2)  # starts the workers
        return 2 * seconds(pool, 1) / seconds(pool, 2)


def main():
    parser = harness.parser(__doc__, ROWS)
    parser.add_argument("--child", choices=POOLS, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        print(speed_up(ROWS[args.only[0]], POOLS[args.child]))
        return

    def measure(row, pool):
        return harness.run_child([sys.executable, __file__, "--only", row, "--child", pool])

    results = harness.race(args.only, list(POOLS), measure, args.rounds)
    gil = getattr(sys, "_is_gil_enabled", lambda: True)()
    print(f"{harness.machine()}; the GIL is {'on' if gil else 'off'}\n")
    print(harness.table(results, "threads", unit="times one's work"))


if __name__ == "__main__":
    main()
