"""Boiling the runs of a comparison down to the orders that they had."""

import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from pylibuv.trace._model import Contents, steps_of
from pylibuv.trace._terminal import printed_lines

VARIES = "(varies from run to run)"


@dataclass(frozen=True, slots=True)
class Move:
    """One step of an order. Two are equal if they are the same callback, whenever it ran."""

    kind: str
    name: str
    origin: str
    rank: int = 0  # among those alike, by when they were scheduled
    output: str = field(default="", compare=False)
    phase: str = field(default="outside", compare=False)
    turn: int = field(default=0, compare=False)
    visit: int = field(default=0, compare=False)
    depth: int = field(default=0, compare=False)
    scheduled: int = field(default=0, compare=False)
    # It was scheduled in the very visit of a phase in which it ran.
    same_visit: bool = field(default=False, compare=False)

    @property
    def label(self) -> tuple[str, str, str]:
        return self.kind, self.name, self.origin

    @property
    def first_line(self) -> str:
        return next(iter(printed_lines(self.output)), "")


@dataclass
class Order:
    """An order, and how many runs of each side had it."""

    moves: list[Move]
    counts: list[int]


def moves_of(contents: Contents, status: int) -> list[Move]:
    """What the program itself can notice: its own callbacks, its output, and its exit status."""
    labels = contents.file_labels()
    visit_starts: dict[tuple[int, int], int] = {}
    moves: list[Move] = []
    for step in steps_of(contents):
        call = step.callback
        if step.run:
            # How many runs come back empty varies, and the end of a plain run says nothing.
            did_work = moves and moves[-1].phase != "outside"
            if did_work and (step.run.mode != "DEFAULT" or step.run.alive):
                name = f"run({step.run.mode})"
                moves.append(Move("return", name, "", output=step.text, scheduled=step.time))
            elif step.writes:
                moves.append(Move("output", "", "", output=step.text, scheduled=step.time))
        elif call is None or step.resumed:
            moves.append(Move(step.kind, step.name, "", output=step.text, scheduled=step.time))
        else:
            visit_start = visit_starts.setdefault((call.loop, call.visit), call.start)
            if call.internal and not step.writes:
                continue
            moves.append(
                Move(
                    call.kind,
                    call.name,
                    f"{labels[call.origin.file]}:{call.origin.line}" if call.origin else "",
                    output=step.text,
                    phase=call.phase,
                    turn=call.turn,
                    visit=call.visit,
                    depth=call.depth,
                    scheduled=call.scheduled or call.start,
                    same_visit=(call.scheduled or 0) > visit_start,
                )
            )
    if status:
        moves.append(Move("status", f"exit status {status}", ""))
    return _ranked(moves)


def _ranked(moves: list[Move]) -> list[Move]:
    seen: Counter[tuple[str, str, str]] = Counter()
    ranked = list(moves)
    for index in sorted(range(len(moves)), key=lambda index: moves[index].scheduled):
        ranked[index] = replace(moves[index], rank=seen[moves[index].label])
        seen[moves[index].label] += 1
    return ranked


def _without_spinning(moves: list[Move]) -> list[Move]:
    """Count a callback that silently runs again and again as one."""
    kept: list[Move] = []
    for (_, silent), group in itertools.groupby(moves, lambda move: (move.label, not move.output)):
        kept += itertools.islice(group, 1 if silent else None)
    return _ranked(kept)


def orders_of(sides: list[list[list[Move]]]) -> list[Order]:
    """The distinct orders among each side's runs, the most frequent first."""
    orders = _distinct(sides)
    if is_racy(orders):
        # How often an idle handle runs before a timer depends on the machine, and is no race.
        calmer = _distinct([list(map(_without_spinning, runs)) for runs in sides])
        if not is_racy(calmer):
            return calmer
    return orders


def is_racy(orders: list[Order]) -> bool:
    return any(sum(order.counts[side] > 0 for order in orders) > 1 for side in (0, 1))


def _distinct(sides: list[list[list[Move]]]) -> list[Order]:
    alike: defaultdict[tuple[Move, ...], list[list[list[Move]]]] = defaultdict(lambda: [[], []])
    for side, runs in enumerate(sides):
        for moves in runs:
            alike[tuple(moves)][side].append(moves)
    noisy = {
        move
        for groups in alike.values()
        for runs in groups
        for moves in runs[1:]
        for move, first in zip(moves, runs[0], strict=True)
        if move.output != first.output
    }
    # Times and port numbers are masked. Output that is steady on each side may still differ.
    orders: list[Order] = []
    for groups in alike.values():
        by_output: dict[tuple[str, ...], Order] = {}
        for side, runs in enumerate(groups):
            if runs:
                moves = [replace(m, output=VARIES) if m in noisy else m for m in runs[0]]
                order = by_output.setdefault(tuple(m.output for m in moves), Order(moves, [0, 0]))
                order.counts[side] = len(runs)
        orders += by_output.values()
    return sorted(orders, key=lambda order: -sum(order.counts))


def parting(left: list[Move], right: list[Move]) -> int:
    """The index of the first step that differs, or the length of the shorter order."""
    pairs = enumerate(zip(left, right, strict=False))
    return next(
        (index for index, (a, b) in pairs if (a, a.output) != (b, b.output)),
        min(len(left), len(right)),
    )
