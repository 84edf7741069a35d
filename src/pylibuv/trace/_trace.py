"""Recording, and the `Trace` that comes of it."""

import linecache
import operator
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from pylibuv.trace import _chrome, _page, _table
from pylibuv.trace._loops import AnyLoop, for_loops
from pylibuv.trace._model import Callback, Contents, Job, Location, Run, Write
from pylibuv.trace._observe import Recorder, Tap

DEFAULT_LIMIT = 200_000
SUFFIXES = (".json", ".html", ".htm")


class Trace:
    """The callbacks of a stretch of a program. `record` and `load` make one."""

    def __init__(self, source: Recorder | Contents) -> None:
        self._source = source
        self._recording = False

    @property
    def _contents(self) -> Contents:
        if isinstance(self._source, Contents):
            return self._source
        contents = _contents_of(self._source)
        if not self._recording:
            self._source = contents
        return contents

    @property
    def callbacks(self) -> list[Callback]:
        """Each callback that is kept, in the order in which they started."""
        return self._contents.callbacks

    @property
    def never_ran(self) -> list[Job]:
        """What was cancelled, or still waited at the end."""
        return self._contents.never_ran

    @property
    def writes(self) -> list[Write]:
        return self._contents.writes

    @property
    def runs(self) -> list[Run]:
        return self._contents.runs

    @property
    def libuv(self) -> dict[int, str]:
        """The version of each loop, by its number."""
        return self._contents.libuv

    @property
    def dropped(self) -> int:
        """How many earlier callbacks did not fit in the limit."""
        return self._contents.dropped

    def names(self, *kinds: str) -> list[str]:
        """The names of the program's own callbacks in order: all, or those of the given kinds."""
        return [
            callback.name
            for callback in self.callbacks
            if (callback.kind in kinds if kinds else callback.kind != "main")
            and not callback.internal
        ]

    def format(self, *, times: bool = True, color: bool = False) -> str:
        """The table that the command prints."""
        return "\n".join(_table.lines(self._contents, times, color))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write trace-event JSON or a page, as the name ends in `.json` or `.html`."""
        render = _chrome.dumps if checked_suffix(path) == ".json" else _page.trace_page
        Path(path).write_text(render(self._contents), encoding="utf-8")

    def __str__(self) -> str:
        return self.format()

    def __repr__(self) -> str:
        return f"<Trace of {len(self.callbacks)} callbacks>"


def checked_suffix(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"the name {os.fspath(path)!r} must end in .json or .html")
    return suffix


def load(path: str | os.PathLike[str]) -> Trace:
    """Read a trace that was saved as JSON."""
    return Trace(_chrome.loads(Path(path).read_bytes(), os.fspath(path)))


def record(
    loop: "AnyLoop | None" = None, *, limit: int = DEFAULT_LIMIT
) -> AbstractContextManager[Trace]:
    """Record the last `limit` callbacks of a `with` block.

    Without a loop, that is those of the running loop and of every loop made in the block.
    """
    if operator.index(limit) < 1:
        raise ValueError(f"limit must be at least 1, not {limit}")
    return recording(Recorder(min(limit, sys.maxsize)), loop)


@contextmanager
def recording(recorder: Recorder, loop: "AnyLoop | None") -> Iterator[Trace]:
    trace = Trace(recorder)
    trace._recording = True
    with ExitStack() as undo:
        undo.callback(setattr, trace, "_recording", False)
        undo.callback(recorder.stop)
        undo.callback(for_loops(loop, recorder.watch))
        if sys.stderr is not sys.stdout:
            undo.enter_context(_tapped(recorder, "stderr"))
        undo.enter_context(_tapped(recorder, "stdout"))
        yield trace


@contextmanager
def _tapped(recorder: Recorder, name: str) -> Iterator[None]:
    # The stream stays the same object, so logging handlers that hold it are heard too.
    stream = getattr(sys, name)
    attributes = getattr(stream, "__dict__", None)
    if attributes is None:
        yield
        return
    earlier = attributes.get("write")
    tap = attributes["write"] = Tap(recorder, name, stream.write)
    try:
        yield
    finally:
        if attributes.get("write") is tap:
            del attributes["write"]
            if earlier is not None:
                attributes["write"] = earlier


def _contents_of(recorder: Recorder) -> Contents:
    ran, waiting, runs, writes, dropped, dropped_output = recorder.snapshot()
    libuv = dict(sorted({row[0] for rows in (ran, waiting, runs) for row in rows}))
    locate = cache(lambda place: place and Location(*place))

    def head(row: tuple[Any, ...]) -> tuple[Any, ...]:
        (loop, _), kind, name, definition, origin = row[:5]
        if kind == "main" and definition is None:
            name = "(script)"
        return loop, kind, name or "(no handler)", locate(definition), locate(origin)

    callbacks = [Callback(*head(row), *row[5:]) for row in ran]
    since = callbacks[0].start if dropped else 0
    dropped_output += sum(len(row[3]) for row in writes if row[0] < since)
    contents = Contents(
        callbacks,
        [Job(*head(row), *row[5:]) for row in waiting if row[-1] is None or row[-1] >= since],
        _whole_lines(
            [Write(t, by, to, text, locate(at)) for t, by, to, text, at in writes if t >= since]
        ),
        [Run(row[0][0], *row[1:]) for row in runs if row[3] >= since],
        libuv,
        dropped,
        dropped_output,
    )
    for file in contents.file_labels():
        with suppress(ValueError):  # `compile` takes any text as a file name
            linecache.checkcache(file)
            contents.sources[file] = "".join(linecache.getlines(file))
    return contents


def _whole_lines(writes: list[Write]) -> list[Write]:
    """`print` writes each argument, separator and line end by itself."""
    lines: list[list[Write]] = []
    for write in writes:
        last = lines[-1][-1] if lines else None
        if (
            last is None
            or last.text.endswith("\n")
            or (last.callback, last.stream) != (write.callback, write.stream)
            or last.location != write.location
        ):
            lines.append([])
        lines[-1].append(write)
    for line in lines:
        line[0].text = "".join([write.text for write in line])
    return [line[0] for line in lines]
