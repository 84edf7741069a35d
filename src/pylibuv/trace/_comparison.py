"""The result of a comparison, and its three forms: text, JSON and a page."""

import difflib
import itertools
import os
import textwrap
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any, Literal

from pylibuv.trace import _page
from pylibuv.trace._explain import CHANGES, Side, changes_at_work, what_moved, why_racy
from pylibuv.trace._orders import Move, Order, is_racy, parting
from pylibuv.trace._terminal import (
    BLANK,
    BOLD,
    DIM,
    GREEN,
    RED,
    YELLOW,
    Cell,
    columns,
    counted,
    kind_color,
    paint,
    phase_color,
    printed_lines,
    visible,
    width_of,
)

_JSON_FORMAT = 1
_ROWS_BEFORE, _ROWS_AFTER = 20, 40
_PAGE_ROWS_FACTOR = 10
_COLORS = {"same": GREEN, "different": RED, "race": YELLOW}

# A mark and two steps, or a remark that stands for rows left out.
_Row = tuple[str, Move | None, Move | None] | str


class Comparison:
    """How a program ran on two sides. `compare()` makes one."""

    verdict: Literal["same", "different", "race"]
    summary: str
    changes: list[str]

    def __init__(self, title: str, sides: tuple[Side, Side], orders: list[Order]) -> None:
        self._title, self._sides, self._orders = title, sides, orders
        self._runs = sum(order.counts[0] for order in orders)
        self.changes = []
        if is_racy(orders):
            self._conclude_race()
        else:
            left, right = (next(o for o in orders if o.counts[side]) for side in (0, 1))
            self._shown = left, right
            self._headings = sides[0].label, sides[1].label
            if left is right:
                self._conclude_same()
            else:
                self._conclude_different()
        if self._runs == 1:
            self.summary += " One run of each side cannot show a race; use --runs."

    def _conclude_same(self) -> None:
        self.verdict = "same"
        self.summary = "The order is the same on both sides."
        if self._runs > 1:
            self.summary = (
                f"The order is fixed: the same in all {2 * self._runs} runs, on both sides, "
                "with and without delays between phases."
            )

    def _conclude_different(self) -> None:
        self.verdict = "different"
        left, right = (order.moves for order in self._shown)
        word = "with" if self._headings[0].startswith("--") else "on"
        where = f"{word} {self._headings[0]}", f"{word} {self._headings[1]}"
        self.changes = changes_at_work(left, right, self._sides)
        reasons = [CHANGES[change] for change in self.changes]
        reasons = reasons or ["No known change of libuv's order explains that."]
        self.summary = " ".join([what_moved(left, right, where), *reasons])

    def _conclude_race(self) -> None:
        self.verdict = "race"
        # Two orders of one side, so that the difference shown is the race and not the versions.
        by_side = ([order for order in self._orders if order.counts[side]] for side in (0, 1))
        first, second = max(by_side, key=len)[:2]
        self._shown = first, second
        self._headings = (
            f"outcome {self._orders.index(first) + 1}",
            f"outcome {self._orders.index(second) + 1}",
        )
        moved = what_moved(first.moves, second.moves, ("in some runs", "in others"))
        self.summary = f"{moved} {why_racy(first.moves, second.moves)}"
        if not any(all(order.counts) for order in self._orders):
            self.summary += " No outcome came on both sides, so they may differ besides."
        if len({"".join([move.output for move in order.moves]) for order in self._orders}) == 1:
            self.summary += " What the program prints is the same each time."

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        left, right = (order.moves for order in self._shown)
        return {
            "format": _JSON_FORMAT,
            "verdict": self.verdict,
            "summary": self.summary,
            "changes": self.changes,
            "runs": self._runs,
            "sides": [
                {"libuv": ".".join(map(str, side.version)), "drain": side.drain}
                for side in self._sides
            ],
            "shown": [self._orders.index(order) for order in self._shown],
            "first_difference": None if self.verdict == "same" else parting(left, right),
            "outcomes": [
                {"runs": order.counts, "steps": list(map(_step_json, order.moves))}
                for order in self._orders
            ],
        }

    def format(self, *, color: bool = False) -> str:
        """The orders side by side, and the verdict."""
        verdict = f"{self.verdict.capitalize()}."
        ending = textwrap.fill(f"{verdict} {visible(self.summary)}", 96, break_on_hyphens=False)
        ending = paint(verdict, f"{BOLD};{_COLORS[self.verdict]}", color) + ending[len(verdict) :]
        heading = paint(visible(f"{self._title} · {self._facts()}"), BOLD, color)
        return "\n".join(
            [heading, "", *self._table(color), "", ending, *map(visible, self._tallies())]
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a self-contained HTML page."""
        rows = []
        for row in self._aligned(_PAGE_ROWS_FACTOR):
            if isinstance(row, str):
                rows.append(f'<tr><td></td><td colspan="6" class="dim">{row}</td></tr>')
            else:
                mark, a, b = row
                style = {"": "", "≠": "differs", "▶": "differs first"}[mark]
                rows.append(f'<tr class="{style}"><td>{mark}</td>{_html(a)}{_html(b)}</tr>')
        page = _page.fill(
            "comparison.html",
            title=_text(self._title),
            facts=_text(self._facts()),
            verdict=self.verdict,
            summary=_text(self.summary),
            left=_text(self._headings[0]),
            right=_text(self._headings[1]),
            rows="\n".join(rows),
            tallies="".join(f"<li>{_text(tally)}</li>" for tally in self._tallies()),
        )
        Path(path).write_text(page, encoding="utf-8")

    def __str__(self) -> str:
        return self.format()

    def __repr__(self) -> str:
        return f"<Comparison: {self.verdict}>"

    def _table(self, color: bool) -> Iterator[str]:
        aligned = list(self._aligned(1))
        steps = [row for row in aligned if not isinstance(row, str)]
        left_cells = [_cells(a, mark) for mark, a, _ in steps]
        widths = list(map(width_of, columns(left_cells, color=False)))
        left_heading, right_heading = map(visible, self._headings)
        width = max([width_of(left_heading), *widths])
        right = columns([_cells(b, mark) for mark, _, b in steps], color)
        halves = zip(columns(left_cells, color), widths, right, strict=True)
        rule = paint("│", DIM, color)
        yield paint(f"   {left_heading:{width}}  │  {right_heading}", DIM, color)
        for row in aligned:
            if isinstance(row, str):
                yield f"   {row}"
            else:
                a, used, b = next(halves)
                mark = paint(row[0] or " ", _COLORS[self.verdict], color)
                yield f"{mark}  {a}{' ' * (width - used)}  {rule}  {b}".rstrip()

    def _facts(self) -> str:
        left, right = self._sides
        return f"{left.label} against {right.label} · {counted(self._runs, 'run')} of each"

    def _tallies(self) -> Iterator[str]:
        for number, order in enumerate(self._orders if self.verdict == "race" else (), 1):
            shares = zip(order.counts, self._sides, strict=True)
            runs = ", ".join(f"{n} of {self._runs} runs on {side.label}" for n, side in shares)
            yield f"  outcome {number}: {runs}"

    def _aligned(self, factor: int) -> Iterator[_Row]:
        left, right = (order.moves for order in self._shown)
        index = 0 if self.verdict == "same" else parting(left, right)
        start, end = max(index - _ROWS_BEFORE * factor, 0), index + _ROWS_AFTER * factor
        if start:
            yield f"… {counted(start, 'earlier step')}, the same in both"
        yield from (("", a, b) for a, b in zip(left[start:index], right[start:index], strict=True))
        a, b = left[index:end], right[index:end]
        keys = [[(move, move.output) for move in moves] for moves in (a, b)]
        matcher = difflib.SequenceMatcher(None, keys[0], keys[1], autojunk=False)
        marks = itertools.chain(["▶"], itertools.repeat("≠"))
        for tag, a_start, a_end, b_start, b_end in matcher.get_opcodes():
            for one, other in itertools.zip_longest(a[a_start:a_end], b[b_start:b_end]):
                yield "" if tag == "equal" else next(marks), one, other
        if (more := max(len(left), len(right)) - end) > 0:
            yield f"… {counted(more, 'more step')}"


def _step_json(move: Move) -> dict[str, Any]:
    return {key: getattr(move, key) for key in ("kind", "name", "origin", "phase", "output")}


def _brief_output(move: Move) -> str:
    line = move.first_line
    return line[:36] + (" …" if len(line) > 36 or len(printed_lines(move.output)) > 1 else "")


def _what(move: Move) -> str:
    return "└ " * bool(move.depth) + f"{move.kind} {move.name}".removeprefix("status ")


def _cells(move: Move | None, mark: str) -> list[Cell]:
    if move is None:
        return [BLANK] * 3
    phase = "" if move.phase == "outside" or move.depth else move.phase
    return [
        (phase, phase_color(move.phase)),
        (_what(move), kind_color(move.kind, move.phase)),
        (_brief_output(move), BOLD if mark else ""),
    ]


def _text(text: str) -> str:
    return escape(visible(text))


def _html(move: Move | None) -> str:
    if move is None:
        return '<td class="side"></td><td></td><td></td>'
    hue = move.kind if move.kind in ("tick", "microtask") else move.phase.split()[0]
    phase = "" if move.phase == "outside" or move.depth else move.phase
    output = "\n".join(_text(line[:200]) for line in printed_lines(move.output)[:20])
    return (
        f'<td class="side hue-{hue} phase">{phase}</td>'
        f'<td><span class="pill hue-{hue}">{_text(_what(move))}</span> '
        f'<span class="dim">{_text(move.origin)}</span></td><td class="printed">{output}</td>'
    )
