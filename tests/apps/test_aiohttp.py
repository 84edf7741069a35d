"""aiohttp's server and client on one loop, in the clear and over TLS."""

import asyncio
import contextlib
import io
import random
import sys
import urllib.request

import pytest

pytestmark = pytest.mark.live

PAYLOAD = random.Random(1).randbytes(3_000_000)


@pytest.fixture(params=["http", "https"])
def serve(request, tls):
    """`async with serve(handler) as client` gives a session whose every path is `handler`."""
    import aiohttp
    from aiohttp import web

    @contextlib.asynccontextmanager
    async def serve(handler):
        app = web.Application(client_max_size=2 * len(PAYLOAD))
        app.router.add_route("*", "/", handler)
        runner = web.AppRunner(app, handler_cancellation=True)
        await runner.setup()
        context = tls.server if request.param == "https" else None
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=context).start()
        url = f"{request.param}://127.0.0.1:{runner.addresses[0][1]}"
        try:
            connector = aiohttp.TCPConnector(ssl=tls.client)
            async with aiohttp.ClientSession(url, connector=connector) as client:
                yield client
        finally:
            await runner.cleanup()

    return serve


def test_many_requests_at_once(run, serve):
    from aiohttp import web

    async def echo(request):
        return web.Response(body=await request.read())

    async def ask(client, size):
        async with client.post("/", data=io.BytesIO(PAYLOAD[:size])) as reply:
            return await reply.read() == PAYLOAD[:size]

    async def main():
        async with serve(echo) as client:
            sizes = [*range(0, 100_000, 5_000), len(PAYLOAD)]
            for _ in range(2):
                assert all(await asyncio.gather(*[ask(client, size) for size in sizes]))

    run(main())


def test_file_response(run, serve, tmp_path):
    from aiohttp import web

    async def send_file(request):
        return web.FileResponse(tmp_path / "file")

    async def main():
        async with serve(send_file) as client:
            assert await (await client.get("/")).read() == PAYLOAD
            part = await client.get("/", headers={"Range": "bytes=1000-1999"})
            assert await part.read() == PAYLOAD[1000:2000]

    (tmp_path / "file").write_bytes(PAYLOAD)
    run(main())


def test_websocket(run, serve):
    from aiohttp import web

    async def reverse(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        async for message in socket:
            await socket.send_bytes(message.data[::-1])
        return socket

    async def main():
        async with serve(reverse) as client, client.ws_connect("/") as socket:
            for size in (1, 200_000):
                await socket.send_bytes(PAYLOAD[:size])
                assert await socket.receive_bytes() == PAYLOAD[:size][::-1]
        assert socket.close_code == 1000

    run(main())


def test_client_that_leaves_cancels_its_handler(run, serve):
    entered, cancelled = asyncio.Event(), asyncio.Event()

    async def stall(request):
        entered.set()
        try:
            await asyncio.Future()
        except asyncio.CancelledError:
            cancelled.set()
            raise

    async def main():
        async with serve(stall) as client:
            request = asyncio.ensure_future(client.get("/"))
            await entered.wait()
            assert not cancelled.is_set()
            request.cancel()
            await cancelled.wait()

    run(main())


def test_run_app_serves_until_sigterm(service):
    program = """if True:
        import asyncio, socket, pylibuv
        from aiohttp import web

        async def hello(request):
            return web.Response(text=str(isinstance(asyncio.get_running_loop(), pylibuv.Loop)))

        async def cleanup(app):
            print("cleaned up")

        app = web.Application()
        app.router.add_get("/", hello)
        app.on_cleanup.append(cleanup)
        sock = socket.create_server(("127.0.0.1", 0))
        print("port", sock.getsockname()[1], flush=True)
        web.run_app(app, sock=sock, loop=pylibuv.new_event_loop(), print=None)
    """
    with service([sys.executable, "-c", program]) as server:
        port = server.wait_for("port").split()[1]
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{port}/") as reply:
            assert reply.read() == b"True"
        server.terminate()
        assert server.finish() == 0
    assert server.log == f"port {port}\ncleaned up\n"
