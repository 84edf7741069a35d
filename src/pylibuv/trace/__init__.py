"""Seeing what a loop does: traces, comparisons of libuv versions, and loop health.

The names load on first use, since a traced program needs the recorder alone.
"""

import importlib
from typing import TYPE_CHECKING

from pylibuv import uv as _uv  # noqa: F401 (first, since it refuses a second interpreter)
from pylibuv.trace import _observe  # noqa: F401 (every name needs it, so fail here if it is broken)

if TYPE_CHECKING:
    from pylibuv.trace._bisection import Bisection
    from pylibuv.trace._block import Block
    from pylibuv.trace._blocked import Watchdog, warn_blocked
    from pylibuv.trace._chrome import FORMAT_VERSION, TraceFileError
    from pylibuv.trace._compare import bisect, compare
    from pylibuv.trace._comparison import Comparison
    from pylibuv.trace._health import Health, Histogram, Holder, Monitor, keeping_alive, monitor
    from pylibuv.trace._model import Callback, Job, Location, Run, Write
    from pylibuv.trace._sampling import CompareError
    from pylibuv.trace._tasks import Task
    from pylibuv.trace._trace import Trace, load, record

__all__ = [
    "FORMAT_VERSION",
    "Bisection",
    "Block",
    "Callback",
    "CompareError",
    "Comparison",
    "Health",
    "Histogram",
    "Holder",
    "Job",
    "Location",
    "Monitor",
    "Run",
    "Task",
    "Trace",
    "TraceFileError",
    "Watchdog",
    "Write",
    "bisect",
    "compare",
    "keeping_alive",
    "load",
    "monitor",
    "record",
    "warn_blocked",
]

_MODULES = {
    "_bisection": ("Bisection",),
    "_block": ("Block",),
    "_blocked": ("Watchdog", "warn_blocked"),
    "_chrome": ("FORMAT_VERSION", "TraceFileError"),
    "_compare": ("bisect", "compare"),
    "_comparison": ("Comparison",),
    "_health": ("Health", "Histogram", "Holder", "Monitor", "keeping_alive", "monitor"),
    "_model": ("Callback", "Job", "Location", "Run", "Write"),
    "_sampling": ("CompareError",),
    "_tasks": ("Task",),
    "_trace": ("Trace", "load", "record"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                found = importlib.import_module(f"{__name__}.{module}")
                return globals().setdefault(name, getattr(found, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
