"""Popen's user, group, umask and process_group options reach the child."""

import asyncio
import faulthandler
import importlib
import os
import subprocess
import sys

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


async def main():
    code = "import os; print(os.getuid(), os.getgid(), os.umask(0), os.getpgrp())"
    child = await asyncio.create_subprocess_exec(
        sys.executable,
        "-S",
        "-c",
        code,
        stdout=subprocess.PIPE,
        user=os.getuid(),
        group=os.getgid(),
        umask=0o057,
        process_group=0,
    )
    out, _ = await child.communicate()
    assert [int(n) for n in out.split()] == [os.getuid(), os.getgid(), 0o057, child.pid], out


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
