"""When a child is slow to read, drain() waits and every byte arrives in the end."""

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
        "sleep 0.2; wc -c", stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    for _ in range(40):
        child.stdin.write(bytes(50_000))
        await child.stdin.drain()
        assert child.stdin.transport.get_write_buffer_size() < 500_000
    child.stdin.close()
    assert int(await child.stdout.read()) == 2_000_000
    await child.wait()


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
