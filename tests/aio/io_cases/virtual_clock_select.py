"""looptime and aiotools replace loop.time and loop._selector.select, and skip the wait.

A loop that accepts both patches and never calls select waits for ever with no error.
Right is either to skip the hour or to refuse the patch.
"""

import asyncio
import importlib
import os
import signal
import sys

signal.signal(signal.SIGALRM, lambda *_: (print("hung", flush=True), os._exit(1)))
signal.alarm(60)
loop = importlib.import_module(sys.argv[1]).new_event_loop()
clock = 0.0


def skip_the_wait(timeout):
    global clock
    clock += timeout or 0
    return []


try:
    loop._selector.select = skip_the_wait
except (AttributeError, RuntimeError) as refusal:
    print("refused:", refusal)
    sys.exit(0)
loop.time = lambda: clock
loop.run_until_complete(asyncio.sleep(3600))
print("virtual time", loop.time())
loop.close()
