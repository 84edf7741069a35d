"""The thin binding: libuv's names without the prefix, and its units."""

from pylibuv.uv._uv import (
    BUNDLED_VERSIONS,
    DISCONNECT,
    PRIORITIZED,
    READABLE,
    WRITABLE,
    Async,
    Check,
    Handle,
    Idle,
    Loop,
    Metrics,
    Poll,
    Prepare,
    Request,
    RunMode,
    Timer,
)

__all__ = [
    "BUNDLED_VERSIONS",
    "DISCONNECT",
    "PRIORITIZED",
    "READABLE",
    "WRITABLE",
    "Async",
    "Check",
    "Handle",
    "Idle",
    "Loop",
    "Metrics",
    "Poll",
    "Prepare",
    "Request",
    "RunMode",
    "Timer",
]
