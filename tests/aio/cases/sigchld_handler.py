"""A SIGCHLD handler can be added, and subprocess exit codes still arrive."""

import asyncio
import faulthandler
import importlib
import signal
import sys

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


async def main():
    seen = asyncio.Event()
    loop.add_signal_handler(signal.SIGCHLD, seen.set)
    child = await asyncio.create_subprocess_shell("exit 7")
    assert await child.wait() == 7
    await seen.wait()
    assert loop.remove_signal_handler(signal.SIGCHLD)


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
