"""Modules that Windows lacks. There they are None, and the tests that name them are skipped."""

import sys

IS_WINDOWS = sys.platform == "win32"

if IS_WINDOWS:
    fcntl = pty = resource = termios = None
else:
    import fcntl
    import pty
    import resource
    import termios

__all__ = ["IS_WINDOWS", "fcntl", "pty", "resource", "termios"]
