"""Seeing what a loop does: traces, comparisons of libuv versions, and loop health."""

from pylibuv.trace._bisection import Bisection
from pylibuv.trace._blocked import Watchdog, warn_blocked
from pylibuv.trace._chrome import FORMAT_VERSION, TraceFileError
from pylibuv.trace._compare import bisect, compare
from pylibuv.trace._comparison import Comparison
from pylibuv.trace._health import Health, Histogram, Holder, Monitor, keeping_alive, monitor
from pylibuv.trace._model import Callback, Job, Location, Run, Write
from pylibuv.trace._sampling import CompareError
from pylibuv.trace._trace import Trace, load, record

__all__ = [
    "FORMAT_VERSION",
    "Bisection",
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
