"""`pylibuv --exec`: running any command."""

import os
import signal

from pylibuv.cli._launch import Options, cannot_run


def run_command(command: list[str], options: Options) -> int:
    if libuv := options.libuv or os.environ.get("PYLIBUV_LIBUV"):
        # Someone has to outlast the program, to say if its libuv could not be swapped.
        from pylibuv.cli._foreground import run_on_libuv

        return run_on_libuv(command, libuv)
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores these, and that is inherited
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except (OSError, ValueError) as error:
        raise cannot_run(command[0], error) from None
