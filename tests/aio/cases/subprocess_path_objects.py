"""Path objects work as the program, as arguments and as cwd."""

import asyncio
import faulthandler
import importlib
import pathlib
import shutil
import subprocess
import sys
import tempfile

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


async def main():
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "note").write_bytes(b"text")
        child = await asyncio.create_subprocess_exec(
            pathlib.Path(shutil.which("cat")),
            pathlib.Path("note"),
            cwd=pathlib.Path(folder),
            stdout=subprocess.PIPE,
        )
        assert await child.communicate() == (b"text", None)


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
