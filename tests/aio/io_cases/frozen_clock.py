"""A test that replaces time.monotonic (freezegun's tick, mock.patch) moves asyncio's timers."""

import asyncio
import importlib
import sys
import time
from unittest import mock


async def main():
    now = [time.monotonic()]
    with mock.patch("time.monotonic", lambda: now[0]):
        sleeper = asyncio.create_task(asyncio.sleep(3600))
        await asyncio.sleep(0)
        now[0] += 3601
        for _ in range(10):
            await asyncio.sleep(0)
        same = asyncio.get_running_loop().time() == time.monotonic()
        print("loop.time() is time.monotonic():", same, "| timer fired:", sleeper.done())
        return same and sleeper.done()


with asyncio.Runner(loop_factory=importlib.import_module(sys.argv[1]).new_event_loop) as runner:
    sys.exit(0 if runner.run(main()) else 1)
