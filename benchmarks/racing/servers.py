"""Web servers under wrk. As a program, `servers.py LOOP FRAMEWORK` is the server."""

import http.client
import importlib
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

BODY = b"Hello, world!"
CONNECTIONS = 50
# The framework, and the Connection header that wrk sends.
ROWS = {
    "uvicorn_keep_alive": ("uvicorn", "keep-alive"),
    "uvicorn_close": ("uvicorn", "close"),
    "aiohttp_keep_alive": ("aiohttp", "keep-alive"),
    "aiohttp_close": ("aiohttp", "close"),
}


def measure(row, loop, environment, seconds):
    """Return the requests a second, and the 99th percentile of their latency in seconds."""
    framework, connection = ROWS[row]
    # A core each, or the scheduler's choices drown the differences between loops.
    first, *_, last = sorted(os.sched_getaffinity(0)) * 2
    with subprocess.Popen(
        ["taskset", "-c", str(first), sys.executable, __file__, loop, framework],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as server:
        try:
            port = server.stdout.readline().strip()
            _warm_up(int(port))
            report = _load(port, connection, seconds, last)
        except (OSError, ValueError, http.client.HTTPException) as error:
            server.kill()
            sys.exit(f"{server.stdout.read()}{framework} on {loop} did not serve: {error!r}")
        finally:
            server.kill()
    if report["errors"] or not report["rate"]:
        sys.exit(f"{framework} on {loop}: wrk counted {report['errors']} errors")
    return report["rate"], report["p99"]


def _warm_up(port):
    client = http.client.HTTPConnection("127.0.0.1", port, timeout=20)
    for _ in range(100):
        client.request("GET", "/")
        if (body := client.getresponse().read()) != BODY:
            raise ValueError(f"the response was {body!r}")
    client.close()


def _load(port, connection, seconds, core):
    command = [
        *("taskset", "-c", str(core), "wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s"),
        *("-H", f"Connection: {connection}", "-s", Path(__file__).with_name("report.lua")),
        f"http://127.0.0.1:{port}/",
    ]
    wrk = subprocess.run(command, capture_output=True, text=True)
    if wrk.returncode:
        raise ValueError(wrk.stderr)
    return json.loads(wrk.stdout.splitlines()[-1])


def serve_uvicorn(loop, sock):
    import uvicorn

    headers = [(b"content-type", b"text/plain"), (b"content-length", b"%d" % len(BODY))]

    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": BODY})

    options = {"http": "httptools", "lifespan": "off", "access_log": False, "log_level": "error"}
    uvicorn.Server(uvicorn.Config(app, loop=f"{loop}:new_event_loop", **options)).run([sock])


def serve_aiohttp(loop, sock):
    from aiohttp import web

    async def hello(request):
        return web.Response(body=BODY, content_type="text/plain")

    app = web.Application()
    app.router.add_get("/", hello)
    event_loop = importlib.import_module(loop).new_event_loop()
    web.run_app(app, sock=sock, loop=event_loop, backlog=2048, access_log=None, print=None)


if __name__ == "__main__":
    # asyncio turns Nagle's algorithm off only on sockets that name their protocol.
    listener = socket.socket(proto=socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    print(listener.getsockname()[1], flush=True)
    {"uvicorn": serve_uvicorn, "aiohttp": serve_aiohttp}[sys.argv[2]](sys.argv[1], listener)
