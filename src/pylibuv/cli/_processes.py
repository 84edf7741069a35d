"""Finding a service's processes in `/proc`, and asking one of them to let us in."""

import os
import re
import sys
import sysconfig
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from pylibuv.cli._launch import Trouble

_EXTENSION = re.compile(r" (/.*/pylibuv)/uv/_uv(\.cpython-3(\d+)[^/]*\.so)( \(deleted\))?$", re.M)
_PERMISSION = (
    "no permission to look into pid {}. Run this as root; or as the process's user, where "
    "kernel.yama.ptrace_scope is 0. A container needs the capability SYS_PTRACE"
)
OTHER_LOOP = "start it with `pylibuv --asyncio --exec COMMAND`"


def family_of(pid: int) -> list[int]:
    """The process and all below it, but for ourselves."""
    children = defaultdict(list)
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            state, parent = status.read_bytes().rpartition(b")")[2].split()[:2]
            if state != b"Z":
                children[int(parent)].append(int(status.parent.name))
    family = [pid] if any(pid in siblings for siblings in children.values()) else []
    for member in family:
        family += sorted(children[member])
    return [member for member in family if member != os.getpid()]


def has_poller(pid: int) -> bool:
    """Every make of loop has one, and a server's master mostly has none."""
    try:
        return "anon_inode:[eventpoll]" in _open_files(pid).values()
    except PermissionError:
        raise Trouble(_PERMISSION.format(pid)) from None


def invite(pid: int) -> None:
    """Have the process run our visitor. Raises Trouble with the remedy if it cannot."""
    try:
        script = _visitor_of(pid)
        vars(sys)["remote_exec"](pid, script)
        _wake(pid)
    except PermissionError:
        raise Trouble(_PERMISSION.format(pid)) from None
    except RuntimeError as error:
        raise Trouble(
            f"pid {pid} does not let us in ({error}); it must be started without "
            "PYTHON_DISABLE_REMOTE_DEBUG and -X disable-remote-debug"
        ) from None


def _visitor_of(pid: int) -> str:
    found = _EXTENSION.search(os.fsdecode(Path(f"/proc/{pid}/maps").read_bytes()))
    if found is None:
        raise Trouble(f"pid {pid} does not run on pylibuv's loop; {OTHER_LOOP}")
    package, suffix, minor, was_replaced = found.groups()
    if int(minor) < 14:
        raise Trouble(
            f"pid {pid} runs Python 3.{minor}, and watch needs 3.14 or later; on an older Python, "
            "restart it with `pylibuv --health --warn-blocked 100 --exec COMMAND`"
        )
    if suffix != sysconfig.get_config_var("EXT_SUFFIX"):
        raise Trouble(
            f"pid {pid} runs another Python, 3.{minor}; use the pylibuv command of its environment"
        )
    script = f"{package}/production/visit.py"
    if was_replaced or not os.path.isfile(script):
        raise Trouble(
            f"pid {pid} runs a pylibuv that is older, was since replaced or is in another "
            "container; restart it on this one, or run watch inside that container"
        )
    return script


def _wake(pid: int) -> None:
    """Python takes the request up at its next step, which an idle loop would never take.

    `uv/core/wakeup.pyx` marks the pipe that wakes a loop.
    """
    for descriptor, target in _open_files(pid).items():
        with suppress(OSError):
            details = Path(f"/proc/{pid}/fdinfo/{descriptor}").read_text().split()
            flags = int(details[details.index("flags:") + 1], 8) & ~os.O_CLOEXEC
            if target.startswith("pipe:") and flags == os.O_RDONLY | os.O_NONBLOCK | os.O_APPEND:
                path = f"/proc/{pid}/fd/{descriptor}"
                with open(os.open(path, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0) as pipe:
                    if target == f"pipe:[{os.fstat(pipe.fileno()).st_ino}]":  # it is still that one
                        pipe.write(b"\0")


def _open_files(pid: int) -> dict[str, str]:
    found = {}
    with suppress(FileNotFoundError, ProcessLookupError):
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            with suppress(FileNotFoundError):
                found[descriptor] = os.readlink(f"/proc/{pid}/fd/{descriptor}")
    return found
