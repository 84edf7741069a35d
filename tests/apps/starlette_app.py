"""The application that test_uvicorn.py serves."""

import asyncio
import contextlib
import contextvars
import os
import time

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route, WebSocketRoute

import pylibuv

user = contextvars.ContextVar("user", default=None)


def on_our_loop():
    return isinstance(asyncio.get_running_loop(), pylibuv.Loop)


async def about(request):
    return JSONResponse(
        {"ours": on_our_loop(), "client": request.client.host, "scheme": request.url.scheme}
    )


async def echo(request):
    return Response(await request.body())


async def log_in(request):
    earlier = user.get()
    user.set("someone")
    await request.body()  # a large one makes uvicorn pause reading, and resume it from here
    return JSONResponse(earlier)


def threaded(request):
    time.sleep(0.001)
    return JSONResponse(os.getpid())


async def count(request):
    return StreamingResponse(f"{number}\n" for number in range(100))


async def held(request):
    print("holding a request", flush=True)
    return Response(await request.body())


async def shout(socket):
    await socket.accept()
    async for text in socket.iter_text():
        await socket.send_text(text.upper())


@contextlib.asynccontextmanager
async def lifespan(app):
    os.write(1, f"worker {os.getpid()} up, ours: {on_our_loop()}\n".encode())
    yield
    await asyncio.sleep(0)
    os.write(1, f"worker {os.getpid()} down\n".encode())


app = Starlette(
    routes=[
        Route("/about", about),
        Route("/echo", echo, methods=["POST"]),
        Route("/log-in", log_in, methods=["POST"]),
        Route("/threaded", threaded),
        Route("/count", count),
        Route("/held", held, methods=["POST"]),
        WebSocketRoute("/shout", shout),
    ],
    lifespan=lifespan,
)
