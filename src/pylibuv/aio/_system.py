"""The seam to the operating system for children and files; system.h has the rest of it."""

from pylibuv.aio._system_posix import (
    prepare_pipe,
    send_from_file,
    send_signal,
    spawn,
    tells_of_closed_reader,
    watch_exit,
)

__all__ = [
    "prepare_pipe",
    "send_from_file",
    "send_signal",
    "spawn",
    "tells_of_closed_reader",
    "watch_exit",
]
