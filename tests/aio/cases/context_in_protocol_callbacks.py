"""A server's protocol callbacks see the context variables set when it was created."""

import asyncio
import contextvars
import faulthandler
import importlib
import socket
import sys

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


colour = contextvars.ContextVar("colour", default=None)
seen = asyncio.Queue()


class Recorder(asyncio.Protocol):
    def record(self, *args):
        seen.put_nowait(colour.get())

    connection_made = data_received = eof_received = connection_lost = record


async def start():
    colour.set("green")
    return await loop.create_server(Recorder, "127.0.0.1", 0)


async def main():
    server = await loop.create_task(start())
    with socket.create_connection(server.sockets[0].getsockname()) as client:
        client.sendall(b"x")
    values = [await seen.get() for _ in range(4)]
    server.close()
    assert values == ["green"] * 4, values


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
