"""A failed send goes to error_received() and the datagram transport stays usable."""

import asyncio
import errno
import faulthandler
import importlib
import socket
import sys

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


class Sender(asyncio.DatagramProtocol):
    def error_received(self, exc):
        errors.put_nowait(exc)


errors = asyncio.Queue()


async def main():
    with socket.socket(type=socket.SOCK_DGRAM) as peer:
        peer.bind(("127.0.0.1", 0))
        peer.setblocking(False)
        transport, _ = await loop.create_datagram_endpoint(Sender, local_addr=("127.0.0.1", 0))
        transport.sendto(bytes(70_000), peer.getsockname())
        assert (await errors.get()).errno == errno.EMSGSIZE
        assert not transport.is_closing()
        transport.sendto(b"small", peer.getsockname())
        assert await loop.sock_recv(peer, 100) == b"small"
        transport.close()


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
