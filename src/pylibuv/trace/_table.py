"""A trace as a table for a terminal."""

from collections import Counter
from collections.abc import Iterator

from pylibuv.trace._model import Contents, Step, steps_of
from pylibuv.trace._terminal import (
    BLANK,
    BOLD,
    DIM,
    RED,
    Cell,
    columns,
    counted,
    duration,
    kind_color,
    paint,
    phase_color,
    printed_lines,
    visible,
)

_HEADINGS = ("loop", "turn", "phase", "kind", "callback", "scheduled at", "waited", "ran")
_RIGHT_ALIGNED = (0, 1, 6, 7)
_DEEPEST_INDENT = 8


def facts(contents: Contents) -> list[str]:
    """What a heading says of the trace."""
    turns = {(call.loop, call.turn) for call in contents.callbacks if call.phase != "outside"}
    turning = {contents.libuv[loop] for loop, _ in turns} or set(contents.libuv.values())
    return [
        *(f"libuv {version}" for version in sorted(turning)),
        f"{counted(len(contents.callbacks), 'callback')} in {counted(len(turns), 'turn')}",
    ]


def notes(contents: Contents) -> Iterator[str]:
    """What a reader must know besides the rows."""
    phases = {callback.phase for callback in contents.callbacks}
    if contents.dropped:
        yield (
            f"Dropped {counted(contents.dropped, 'earlier callback')}: the trace keeps the last "
            f"{len(contents.callbacks):,} (--limit)."
        )
    if contents.dropped_output:
        yield f"Dropped {counted(contents.dropped_output, 'character')} of earlier output."
    if "poll or pending" in phases:
        yield "poll or pending: libuv does not tell poll from the pending passes that follow it."
    if "unknown" in phases:
        yield "unknown: the recording began in the middle of this phase."
    if waiting := Counter(job.kind for job in contents.never_ran if job.cancelled is None):
        kinds = ", ".join(f"{kind} × {count:,}" for kind, count in waiting.items())
        yield f"Still waiting at the end: {kinds}."
    yield from contents.remarks
    if contents.error:
        yield f"Ended by {contents.error}"


def lines(contents: Contents, times: bool, color: bool) -> Iterator[str]:
    heading = " · ".join(filter(None, [contents.title, *facts(contents)]))
    yield paint(visible(heading), BOLD, color)
    yield ""
    several = len({call.loop for call in contents.callbacks if call.phase != "outside"}) > 1
    hidden = {*(() if several else ["loop"]), *(() if times else ["waited", "ran"])}
    rows = [[(heading, DIM) for heading in (*_HEADINGS, "printed")], *_rows(contents)]
    for index in map(_HEADINGS.index, hidden):
        for row in rows:
            row[index] = BLANK
    yield from columns(rows, color, _RIGHT_ALIGNED)
    if closing := list(notes(contents)):
        yield ""
        yield from map(visible, closing)


def _rows(contents: Contents) -> Iterator[list[Cell]]:
    labels = contents.file_labels()
    last_child = {callback.parent: callback for callback in contents.callbacks}
    shown_turn: object = None
    shown_visit: object = None
    for step in steps_of(contents):
        call = step.callback
        row = [BLANK] * len(_HEADINGS)
        row[3:5] = (step.kind, DIM), (step.name, DIM)
        if step.run:
            row[0] = (str(step.run.loop), DIM)
        if call is None or step.resumed:
            row[2] = ("outside", DIM) if step.run else BLANK
            shown_visit = None
        else:
            if call.phase != "outside":
                if (call.loop, call.turn) != shown_turn:
                    row[0:2] = (str(call.loop), DIM), (str(call.turn), BOLD)
                shown_turn = call.loop, call.turn
            if (call.loop, call.turn, call.visit) != shown_visit:
                row[2] = (call.phase, phase_color(call.phase))
            shown_visit = call.loop, call.turn, call.visit
            branch = "└ " if last_child[call.parent] is call else "├ "
            indent = "  " * (min(call.depth, _DEEPEST_INDENT) - 1) + branch if call.depth else ""
            row[3] = (indent + call.kind, kind_color(call.kind, call.phase))
            row[4] = (call.name, DIM if call.internal else "")
            if call.raised:
                row[4] = (f"{call.name} (raised)", RED)
            if call.origin:
                row[5] = (f"{labels[call.origin.file]}:{call.origin.line}", DIM)
            row[6:8] = (
                ("" if call.waited is None else duration(call.waited), DIM),
                (duration(call.ran), DIM),
            )
        first, *rest = _printed(step) or [BLANK]
        yield [*row, first]
        for line in rest:
            yield [*[BLANK] * len(_HEADINGS), line]


def _printed(step: Step) -> list[Cell]:
    style = RED if any(write.stream == "stderr" for write in step.writes) else BOLD
    return [(line, style) for line in printed_lines(step.text)]
