"""create_datagram_endpoint() binds a Unix path given as local_addr."""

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


class Inbox(asyncio.DatagramProtocol):
    def datagram_received(self, data, address):
        inbox.put_nowait((data, address))


inbox = asyncio.Queue()


async def main():
    with tempfile.TemporaryDirectory() as folder:
        here, there = os.path.join(folder, "a"), os.path.join(folder, "b")
        transport, _ = await loop.create_datagram_endpoint(
            Inbox, local_addr=here, family=socket.AF_UNIX
        )
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as peer:
            peer.bind(there)
            peer.sendto(b"hello", here)
        assert await inbox.get() == (b"hello", there)
        transport.close()


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
