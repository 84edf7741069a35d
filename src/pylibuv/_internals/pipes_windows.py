"""The private modules with which asyncio itself opens and copies pipes on Windows.

They were checked on Python 3.14, and a missing name raises ImportError or AttributeError.
Test: windows/test_windows_asyncio.py.
"""

import sys

assert sys.platform == "win32"

import _overlapped  # type: ignore[import-not-found]  # noqa: E402
import _winapi  # noqa: E402 (the type checker must not look for these elsewhere)


def open_unless_busy(name: str) -> int | None:
    """A handle of the named pipe, or None if its server has no room for a client now."""
    try:
        return int(_overlapped.ConnectPipe(name))
    except OSError as error:
        if error.winerror != _winapi.ERROR_PIPE_BUSY:
            raise
        return None


def duplicate(handle: int) -> int:
    us = _winapi.GetCurrentProcess()
    return _winapi.DuplicateHandle(us, handle, us, 0, False, _winapi.DUPLICATE_SAME_ACCESS)
