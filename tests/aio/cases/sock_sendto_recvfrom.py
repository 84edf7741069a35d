"""sock_sendto(), sock_recvfrom() and sock_recvfrom_into() carry datagrams and addresses."""

import asyncio
import faulthandler
import importlib
import socket
import sys

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


async def main():
    with socket.socket(type=socket.SOCK_DGRAM) as a, socket.socket(type=socket.SOCK_DGRAM) as b:
        for sock in a, b:
            sock.bind(("127.0.0.1", 0))
            sock.setblocking(False)
        waiting = loop.create_task(loop.sock_recvfrom(b, 100))
        await asyncio.sleep(0)  # the task now waits
        assert await loop.sock_sendto(a, b"first", b.getsockname()) == 5
        assert await waiting == (b"first", a.getsockname())
        await loop.sock_sendto(b, b"second", a.getsockname())
        buffer = bytearray(6)
        assert await loop.sock_recvfrom_into(a, buffer) == (6, b.getsockname())
        assert buffer == b"second"


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
