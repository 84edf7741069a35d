"""Running a program again and again on two sides."""

import operator
import os
import random
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pylibuv import uv
from pylibuv.trace._comparison import Comparison
from pylibuv.trace._explain import Side
from pylibuv.trace._model import Contents
from pylibuv.trace._orders import Move, moves_of, orders_of
from pylibuv.trace._trace import DEFAULT_LIMIT, load

DEFAULT_RUNS = 10
DEFAULT_TIMEOUT = 60.0
# Hands a traced child its pattern of pauses.
DELAYS_VARIABLE = "_PYLIBUV_DELAYS"

_Choice = str | os.PathLike[str]


class CompareError(Exception):
    """The program could not be compared."""


def compare(
    program: _Choice | Sequence[_Choice],
    *,
    libuv: Sequence[_Choice] = (),
    drain: Sequence[str] = (),
    options: Sequence[str] = (),
    runs: int = DEFAULT_RUNS,
    timeout: float = DEFAULT_TIMEOUT,
    limit: int = DEFAULT_LIMIT,
) -> Comparison:
    """Run a script, or a list of a script and its arguments, `runs` times on each of two sides.

    `libuv` and `drain` take two values to compare, or one for both sides. `options` are further
    options of the command, such as "--asyncio".
    """
    if operator.index(runs) < 1:
        raise ValueError(f"runs must be at least 1, not {runs}")
    if not 0 < timeout <= 86_400:
        raise ValueError(f"timeout must be above 0 and at most 86,400 seconds, not {timeout}")
    words = [
        os.fspath(w) for w in ([program] if isinstance(program, str | os.PathLike) else program)
    ]
    if not words or words[0] == "-":
        raise ValueError("compare needs a script, since it runs the program more than once")
    libraries, drains = _pairs(libuv, drain)
    sides = _sides(libraries, drains)
    moves: list[list[list[Move]]] = [[], []]
    errors = []
    with tempfile.TemporaryDirectory(prefix="pylibuv-") as folder:
        saved = Path(folder, "run.json")
        # The sides take turns, so that a clock in the output varies within each of them.
        for run in range(runs):
            for side in 0, 1:
                command = [
                    *(sys.executable, "-m", "pylibuv", "trace", "-o", str(saved), *options),
                    *(f"--libuv={libraries[side]}", f"--drain={drains[side]}", f"--limit={limit}"),
                    *(words if words[0] in ("-m", "-c") else ["--", *words]),
                ]
                contents, status = _run(command, saved, _delays(run), timeout, sides[side])
                moves[side].append(moves_of(contents, status))
                errors.append(contents.error or _failed_start(contents, status))
    if all(errors):
        raise CompareError(f"every run of the program ended by {errors[0]}")
    return Comparison(contents.title or shlex.join(words), sides, orders_of(moves))


def _failed_start(contents: Contents, status: int) -> str | None:
    """A missing module or a wrong argument is the same on both sides, but compares nothing."""
    if status == 0 or any(callback.phase != "outside" for callback in contents.callbacks):
        return None
    said = "".join([write.text for write in contents.writes if write.stream == "stderr"])
    return f"exit status {status} before its loop ran" + (said and f":\n{said[-2000:].rstrip()}")


def _pairs(libuv: Sequence[_Choice], drain: Sequence[str]) -> tuple[list[str], list[str]]:
    for name, values in ("libuv", libuv), ("drain", drain):
        if isinstance(values, str) or len(values) > 2:
            raise ValueError(f"{name} takes a list of one or two values, not {values!r}")
    libraries, drains = [os.fspath(each) for each in libuv], list(drain) or ["callback"]
    newest, oldest = uv.BUNDLED_VERSIONS[0], uv.BUNDLED_VERSIONS[-1]
    if len(drains) == 2:
        libraries = libraries or [os.environ.get("PYLIBUV_LIBUV") or newest]
    elif len(libraries) < 2:
        first = libraries[0] if libraries else oldest
        is_newest = first in (newest, newest.rpartition(".")[0])
        libraries = [oldest, first] if is_newest else [first, newest]
    return (libraries * 2)[:2], (drains * 2)[:2]


def _sides(libraries: list[str], drains: list[str]) -> tuple[Side, Side]:
    versions = []
    for library in libraries:
        with uv.Loop(libuv=library) as loop:
            versions.append(loop.libuv_version)

    def side(index: int) -> Side:
        parts = []
        if versions[0] != versions[1] or (libraries[0] == libraries[1] and drains[0] == drains[1]):
            parts.append("libuv {}.{}.{}".format(*versions[index]))
        elif libraries[0] != libraries[1]:
            parts.append(f"libuv {libraries[index]}")
        if drains[0] != drains[1]:
            parts.append(f"--drain {drains[index]}")
        return Side(" ".join(parts), versions[index], drains[index])

    return side(0), side(1)


def _delays(run: int) -> int:
    """Every other run is undisturbed. The second takes every pause, and the rest some."""
    if run % 2 == 0:
        return 0
    return 2**64 - 1 if run == 1 else random.Random(run).getrandbits(64)


def _run(
    command: list[str], saved: Path, delays: int, timeout: float, side: Side
) -> tuple[Contents, int]:
    saved.unlink(missing_ok=True)
    # A file, since a pipe would stay open for as long as the program's own children live.
    with (
        tempfile.TemporaryFile() as complaints,
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=complaints,
            # The order of a set of strings is no race of the loop's.
            env={"PYTHONHASHSEED": "0", **os.environ, DELAYS_VARIABLE: str(delays)},
            process_group=0,
        ) as child,
    ):
        try:
            status = child.wait(timeout)
        except subprocess.TimeoutExpired:
            raise CompareError(
                f"the program did not end within {timeout:g} s on {side.label}; see --timeout"
            ) from None
        finally:
            if child.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
        if status < 0 or not saved.exists():
            complaints.seek(max(complaints.seek(0, os.SEEK_END) - 2000, 0))
            said = complaints.read().decode(errors="replace").rstrip()
            how = f"died of signal {-status}" if status < 0 else "did not run"
            raise CompareError(f"the program {how} on {side.label}" + (said and f":\n{said}"))
    contents = load(saved)._contents
    if contents.dropped or contents.dropped_output:
        raise CompareError(
            f"the program is too long to compare: its trace dropped {contents.dropped:,} callbacks "
            f"and {contents.dropped_output:,} characters of output; see --limit"
        )
    return contents, status
