"""An application for each server. It says which process and loop served, and can block."""

import asyncio
import os
import time

import pylibuv


def answer(path):
    if path == "/block":
        time.sleep(0.6)
    return f"{os.getpid()} {type(asyncio.get_running_loop()).__module__}"


async def app(scope, receive, send):
    if scope["type"] == "http":
        body = answer(scope["path"]).encode()
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": body})


def sanic_app():
    import sanic

    app = sanic.Sanic("served")
    app.add_route(lambda request, path: sanic.text(answer(f"/{path}")), "/<path:path>", name="all")
    return app


if "METRICS_PORT" in os.environ:
    pylibuv.metrics.prometheus(port=int(os.environ["METRICS_PORT"]))
