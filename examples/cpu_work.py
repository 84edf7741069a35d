"""Keeping CPU-bound work off the loop. Run: python examples/cpu_work.py

A timer asks for a beat every millisecond while four jobs run, and we see how many beats the loop
manages. Run it on free-threaded Python too: there, Python code in a worker leaves the loop alone.
"""

import hashlib
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context

from pylibuv import node


def python_code():
    return sum(number * number for number in range(1_500_000))


def releases_the_gil():
    return hashlib.pbkdf2_hmac("sha256", b"secret", b"salt", 300_000)


@node.async_function
async def measure(name, start_job):
    beats = [time.perf_counter()]
    timer = node.set_interval(lambda: beats.append(time.perf_counter()), 1)
    await node.Promise.all([start_job() for _ in range(4)])
    node.clear_interval(timer)
    gaps = [later - earlier for earlier, later in pairwise([*beats, time.perf_counter()])]
    print(f"{name:42} {sum(gaps) * 1e3:7.0f} {sum(gaps) / len(gaps) * 1e3:9.1f}")


@node.async_function
async def main(processes):
    has_gil = getattr(sys, "_is_gil_enabled", lambda: True)()
    print(f"{'':42} {'took ms':>7} {'ms a beat':>9}")
    await measure("on the loop", python_code)
    await measure("worker, releasing the GIL", lambda: node.run_in_worker(releases_the_gil))
    await measure("process pool", lambda: node.Promise.resolve(processes.submit(python_code)))
    await measure(
        f"worker, Python code ({'with the GIL' if has_gil else 'free-threaded'})",
        lambda: node.run_in_worker(python_code),
    )


if __name__ == "__main__":
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        node.run(lambda: main(pool))
