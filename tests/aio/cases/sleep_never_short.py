"""sleep(delay) lasts at least `delay` by the monotonic clock."""

import asyncio
import faulthandler
import importlib
import sys
import time

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


async def nap(delay):
    start = time.monotonic()
    await asyncio.sleep(delay)
    taken = time.monotonic() - start
    assert taken >= delay - 1e-6, (delay, taken)


async def main():
    for _ in range(15):
        await asyncio.gather(*(nap(0.002 + n * 0.00037) for n in range(20)))


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
