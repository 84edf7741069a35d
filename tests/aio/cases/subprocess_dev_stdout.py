"""A child whose output is piped can open /dev/stdout and /dev/stderr."""

import asyncio
import faulthandler
import importlib
import subprocess
import sys

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


async def main():
    child = await asyncio.create_subprocess_shell(
        "echo one >/dev/stdout; echo two >/dev/stderr",
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    result = await child.communicate()
    assert result == (b"one\n", b"two\n"), result


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
