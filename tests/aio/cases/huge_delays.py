"""Huge and infinite delays are accepted, do not fire, and can be cancelled."""

import asyncio
import faulthandler
import importlib
import math
import sys
import time

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


async def main():
    fired = []
    for delay in math.inf, 1e300, sys.maxsize, 2**64 / 1000, 2**32 / 1000, 2**31 / 1000:
        handles = [
            loop.call_later(delay, fired.append, delay),
            loop.call_at(loop.time() + delay, fired.append, delay),
        ]
        await asyncio.to_thread(time.sleep, 0.02)
        for handle in handles:
            handle.cancel()
    assert not fired, fired


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
