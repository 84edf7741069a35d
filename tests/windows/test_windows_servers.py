"""Real servers on our loop. They need uvicorn and aiohttp."""

import asyncio
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

import pylibuv

pytestmark = pytest.mark.live


def test_uvicorn_serves_from_its_own_command():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "uvicorn", "served_app:app", f"--port={port}"]
    command += ["--loop=pylibuv:new_event_loop", f"--app-dir={Path(__file__).parents[1] / 'apps'}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as server:
        try:
            assert any(b"Uvicorn running" in line for line in server.stderr)
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            for _ in range(20):
                with opener.open(f"http://127.0.0.1:{port}/") as reply:
                    assert reply.read().split()[1] == b"pylibuv"
        finally:
            server.kill()


def test_aiohttp_serves_files_and_websockets_to_its_own_client(tmp_path):
    from aiohttp import ClientSession, web

    contents = bytes(range(256)) * 4000
    (tmp_path / "file").write_bytes(contents)

    async def echo(request):
        peer = web.WebSocketResponse()
        await peer.prepare(request)
        async for message in peer:
            await peer.send_str(message.data.upper())
        return peer

    async def download(session):
        async with session.get("/files/file") as reply:
            return await reply.read()

    async def main():
        app = web.Application()
        app.add_routes([web.get("/echo", echo), web.static("/files", tmp_path)])
        await (runner := web.AppRunner(app)).setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        async with ClientSession(f"http://127.0.0.1:{runner.addresses[0][1]}") as session:
            files = await asyncio.gather(*[download(session) for _ in range(10)])
            async with session.ws_connect("/echo") as peer:
                await peer.send_str("hello")
                answer = await peer.receive_str()
        await runner.cleanup()
        return set(files), answer

    assert pylibuv.run(main()) == ({contents}, "HELLO")
