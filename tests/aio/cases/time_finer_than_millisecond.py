"""loop.time() moves in steps well below a millisecond."""

import asyncio
import faulthandler
import importlib
import sys

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


async def main():
    steps = []
    while len(steps) < 50:
        first = loop.time()
        while (second := loop.time()) == first:
            pass
        steps.append(second - first)
    assert 0 < min(steps) < 0.0002, min(steps)


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
