"""A Unix datagram transport sends to a path."""

import asyncio
import faulthandler
import importlib
import os
import socket
import sys
import tempfile

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


async def main():
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "peer")
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as peer:
            peer.bind(path)
            peer.setblocking(False)
            transport, _ = await loop.create_datagram_endpoint(
                asyncio.DatagramProtocol, sock=socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
            )
            transport.sendto(b"by path", path)
            assert await loop.sock_recv(peer, 100) == b"by path"
            transport.close()


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
