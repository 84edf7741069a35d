"""Closing a TLS connection ends it promptly while the peer is still sending."""

import asyncio
import contextlib
import faulthandler
import importlib
import socket
import ssl
import sys
import threading
import time

faulthandler.dump_traceback_later(60, exit=True)
module = importlib.import_module(sys.argv[1])
loop = module.new_event_loop()
logged = []
loop.set_exception_handler(lambda _, details: logged.append(details))


def context(side):
    ctx = ssl.SSLContext(side)  # anonymous ciphers, so no certificate is needed
    ctx.check_hostname = False
    ctx.verify_mode = ssl.CERT_NONE
    ctx.maximum_version = ssl.TLSVersion.TLSv1_2
    ctx.set_ciphers("aNULL:!eNULL:@SECLEVEL=0")
    return ctx


def send_forever(listener):
    with contextlib.suppress(OSError):
        with context(ssl.PROTOCOL_TLS_SERVER).wrap_socket(listener.accept()[0], True) as peer:
            while True:
                peer.sendall(bytes(4000))
                time.sleep(0.002)


async def main():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        sender = threading.Thread(target=send_forever, args=[listener], daemon=True)
        sender.start()
        reader, writer = await asyncio.open_connection(
            *listener.getsockname(), ssl=context(ssl.PROTOCOL_TLS_CLIENT)
        )
        await reader.readexactly(10_000)
        writer.close()
        with contextlib.suppress(ssl.SSLError, ConnectionError):
            # The limit is below the 30 s after which a TLS shutdown gives up by itself.
            await asyncio.wait_for(writer.wait_closed(), 20)
        await asyncio.to_thread(sender.join, 20)
        assert not sender.is_alive(), "the peer can still send"


loop.run_until_complete(main())
loop.run_until_complete(asyncio.sleep(0.01))
loop.close()
assert not logged, logged
