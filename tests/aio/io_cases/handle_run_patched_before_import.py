"""A profiler's wrapper on asyncio.Handle._run sees callbacks, even if set before the first loop."""

import asyncio
import importlib
import sys

module = importlib.import_module(sys.argv[1])
seen = []
original = asyncio.Handle._run
asyncio.Handle._run = lambda handle: (seen.append(handle), original(handle))[1]
loop = module.new_event_loop()
loop.run_until_complete(asyncio.sleep(0.001))
loop.close()
print(len(seen), "callbacks seen")
sys.exit(0 if seen else 1)
