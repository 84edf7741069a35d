"""sock_sendfile() and sendfile() send the requested part of a file, in order with other writes."""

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
    data = os.urandom(600_000)
    with tempfile.TemporaryFile() as file, socket.create_server(("127.0.0.1", 0)) as listener:
        file.write(data)
        file.seek(0)
        sock = socket.create_connection(listener.getsockname())
        sock.setblocking(False)
        reader, other = await asyncio.open_connection(sock=listener.accept()[0])
        received = loop.create_task(reader.read())
        assert await loop.sock_sendfile(sock, file, 7, 300_000) == 300_000
        _, writer = await asyncio.open_connection(sock=sock)
        writer.write(b"<")
        assert await loop.sendfile(writer.transport, file, 100) == len(data) - 100
        writer.write(b">")
        writer.close()
        assert await received == data[7:300_007] + b"<" + data[100:] + b">"
        other.close()


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
