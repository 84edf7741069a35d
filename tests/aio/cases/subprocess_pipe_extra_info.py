"""Each pipe transport of a subprocess gives its file object as get_extra_info("pipe")."""

import asyncio
import faulthandler
import importlib
import sys

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


class Watcher(asyncio.SubprocessProtocol):
    def connection_lost(self, exc):
        finished.set()


finished = asyncio.Event()


async def main():
    transport, _ = await loop.subprocess_exec(Watcher, "cat")
    pipes = [transport.get_pipe_transport(n).get_extra_info("pipe") for n in range(3)]
    numbers = [pipe and pipe.fileno() for pipe in pipes]
    transport.get_pipe_transport(0).close()
    await finished.wait()
    transport.close()
    assert None not in numbers and len(set(numbers)) == 3, numbers


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
