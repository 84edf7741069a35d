"""Finding the `uv.Loop` that a caller means."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from pylibuv import uv
from pylibuv.trace._observe import current_loop
from pylibuv.uv._uv import _loop_watchers

if TYPE_CHECKING:
    import asyncio

AnyLoop: TypeAlias = "uv.Loop | asyncio.AbstractEventLoop"


def running_loop() -> uv.Loop | None:
    # Under the command, an asyncio loop of another make runs inside a callback of ours.
    running = sys.modules["asyncio"]._get_running_loop() if "asyncio" in sys.modules else None
    return current_loop() if running is None else uv_loop(running)


def uv_loop(loop: "AnyLoop | None") -> uv.Loop:
    """The loop itself, the one under an asyncio loop, or for None the one that is running."""
    if loop is None:
        found = running_loop()
        if found is None:
            raise RuntimeError("no loop is running in this thread; pass the loop")
        return found
    found = loop if isinstance(loop, uv.Loop) else getattr(loop, "uv", None)
    if not isinstance(found, uv.Loop):
        raise TypeError(
            f"need a uv.Loop or pylibuv's asyncio loop, not {type(loop).__name__}; "
            "start an asyncio program with pylibuv.run() or `pylibuv --asyncio`"
        )
    return found


def for_loops(loop: "AnyLoop | None", action: Callable[[uv.Loop], object]) -> Callable[[], None]:
    """Apply `action` to `loop`, or for None to the running loop and each new one.

    Returns the function that ends the wait for new ones.
    """
    first = running_loop() if loop is None else uv_loop(loop)
    if first is not None:
        action(first)
    if loop is None:
        _loop_watchers.append(action)

    def stop() -> None:
        if action in _loop_watchers:
            _loop_watchers.remove(action)

    return stop
