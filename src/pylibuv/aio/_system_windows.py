"""The seam of `_system` for Windows."""

import asyncio
import contextlib
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pylibuv.aio._core import LoopCore

assert sys.platform == "win32"

KILL = signal.SIGTERM  # which a child cannot catch here


def os_error(number: int) -> OSError:
    import ctypes

    return ctypes.WinError(number)


def set_interrupting(number: int, interrupts: bool) -> None:
    """No signal interrupts a system call here."""


def send_from_file(sock_fd: int, file_fd: int, offset: int, most: int) -> int:
    raise asyncio.SendfileNotAvailableError("on Windows the loop sends a file by reading it")


def spawn(args: Any, **options: Any) -> "subprocess.Popen[bytes]":
    """asyncio's class makes pipes that can be read without a thread."""
    from asyncio import windows_utils

    return windows_utils.Popen(args, universal_newlines=False, **options)


def send_signal(child: "subprocess.Popen[bytes]", number: int) -> None:
    child.send_signal(number)


def watch_exit(
    loop: "LoopCore", child: "subprocess.Popen[bytes]", on_exit: Callable[[], object]
) -> None:
    def finish() -> None:
        loop._hold(-1)
        on_exit()

    def wait() -> None:
        child.wait()
        with contextlib.suppress(RuntimeError):  # the loop is closed
            loop.call_soon_threadsafe(finish)

    threading.Thread(target=wait, name=f"asyncio-waitpid-{child.pid}", daemon=True).start()
    loop._hold(1)
