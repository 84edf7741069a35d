"""call_later() returns an asyncio.TimerHandle with when(), for zero and negative delays too."""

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
    for delay in 0, -2, 5:
        before = loop.time()
        handle = loop.call_later(delay, int)
        assert before + delay <= handle.when() <= loop.time() + max(delay, 0), delay
        assert isinstance(handle, asyncio.TimerHandle), type(handle)
        handle.cancel()
        assert handle.cancelled()


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
