"""A pipe transport closes its descriptor once, through the file object it was given."""

import asyncio
import faulthandler
import importlib
import io
import os
import sys

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


class Pipe(io.FileIO):
    was_open = None

    def close(self):
        if not self.closed:
            try:
                os.fstat(self.fileno())
                self.was_open = True
            except OSError:
                self.was_open = False
        super().close()


async def main():
    for connect, mode in (loop.connect_read_pipe, "r"), (loop.connect_write_pipe, "w"):
        ends = dict(zip("rw", os.pipe(), strict=True))
        pipe = Pipe(ends.pop(mode), mode)
        transport, _ = await connect(asyncio.Protocol, pipe)
        transport.close()
        while not pipe.closed:
            await asyncio.sleep(0)
        assert pipe.was_open, "the descriptor was closed behind the file object"
        os.close(*ends.values())


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
