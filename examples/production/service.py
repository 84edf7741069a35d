"""An ASGI service with one handler that blocks its loop. docs/production.md looks for it."""

import asyncio
import time


def render_report():
    time.sleep(0.3)
    return "report"


async def app(scope, receive, send):
    if scope["type"] == "http":
        loop = type(asyncio.get_running_loop())
        text = render_report() if scope["path"] == "/report" else f"served by {loop.__module__}"
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": f"{text}\n".encode()})
