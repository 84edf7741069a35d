"""Sentences on what moved between two orders, and which change of libuv or Node moved it."""

from dataclasses import dataclass, replace

from pylibuv.trace._orders import Move, parting

_TIMER_KINDS = ("timer", "timeout", "interval", "call_later")
_DRAINED_KINDS = ("tick", "microtask")

CHANGES = {
    "libuv 1.45": "libuv 1.45 moved timers from the start of each turn to its end.",
    "libuv 1.48": (
        "libuv 1.48 takes all due timers off the heap before it runs the first, so each of them "
        "is already inactive, and one that is started meanwhile waits for the next pass."
    ),
    "Node 11": (
        "Node 11 began to drain ticks and microtasks after each timer and each immediate, "
        "not only after the whole list or batch."
    ),
}


@dataclass(frozen=True)
class Side:
    label: str
    version: tuple[int, ...]
    drain: str


def _is_loose_output(move: Move) -> bool:
    return move.kind == "output" or move.name.endswith("(continued)")


def _named(move: Move) -> str:
    if move.kind == "return":
        return f"the return of {move.name}"
    if move.kind == "status":
        return move.name
    if _is_loose_output(move):
        return f'the output "{move.first_line[:40]}"'
    telling = move.name not in ("<lambda>", "print") or not move.first_line
    name = move.name if telling else f'"{move.first_line[:40]}"'
    return f"the {move.kind} {name}" + (f" ({move.origin})" if move.origin else "")


def what_moved(left: list[Move], right: list[Move], where: tuple[str, str]) -> str:
    """`where` has a phrase for each order, such as "on libuv 1.44.2"."""
    index = parting(left, right)
    a, b = (moves[index] if index < len(moves) else None for moves in (left, right))
    if a is not None and a == b and b is not None:
        pairs = zip(a.output.splitlines(), b.output.splitlines(), strict=False)
        first, second = next((p for p in pairs if p[0] != p[1]), (a.output, b.output))
        subject = _named(replace(a, output=""))
        if a.kind == "return" or _is_loose_output(a):
            subject = "the program"
        text = f"{subject} prints {first[:60]!r} {where[0]} and {second[:60]!r} {where[1]}."
    elif a is not None and a not in right:
        text = f"{_named(a)} comes {where[0]}, but not {where[1]}."
    elif b is not None and b not in left:
        text = f"{_named(b)} comes {where[1]}, but not {where[0]}."
    else:
        text = f"{_named(left[index])} comes before {_named(right[index])} {where[0]}, "
        text += f"and after it {where[1]}."
    return text[0].upper() + text[1:]


def why_racy(left: list[Move], right: list[Move]) -> str:
    index = parting(left, right)
    here = left[index : index + 1] + right[index : index + 1]
    if any(move.kind in _TIMER_KINDS for move in here):
        return "It depends on whether the timer is due yet when the loop looks at its timers."
    return "It depends on how long the steps before them take."


def changes_at_work(left: list[Move], right: list[Move], sides: tuple[Side, Side]) -> list[str]:
    """Which of `CHANGES` lie between the sides and fit the difference, the first cause first."""
    index = parting(left, right)
    (old, older), (new, newer) = sorted(
        zip((left, right), sides, strict=True), key=lambda pair: pair[1].version
    )
    here = old[index : index + 1] + new[index : index + 1]
    same_callbacks = len(here) == 2 and here[0] == here[1]
    if older.drain != newer.drain and any(move.kind in _DRAINED_KINDS for move in here):
        return ["Node 11"]
    if older.version == newer.version:
        return ["Node 11"] if older.drain != newer.drain else []

    found = []
    refired = [i for i in range(index, len(old)) if _refired(old[i])]
    queued_early = same_callbacks and _shares_its_pass(old, index)
    second_change = older.version < (1, 48) <= newer.version and (refired or queued_early)
    # Ending a run, or going on, right after a timers pass is that pass's move as well.
    before = [move for move in old[:index] + new[:index] if move.phase != "outside"][-1:]
    near_timers = any(move.phase == "timers" for move in here + before)
    first_change = older.version < (1, 45) <= newer.version and near_timers and not same_callbacks
    if first_change and not (second_change and refired[:1] == [index]):
        found.append("libuv 1.45")
    if second_change:
        found.append("libuv 1.48")
    return found


def _refired(move: Move) -> bool:
    return move.phase == "timers" and move.depth == 0 and move.same_visit


def _shares_its_pass(moves: list[Move], index: int) -> bool:
    move = moves[index]
    return move.phase == "timers" and any(
        (other.visit, other.kind) == (move.visit, "timer") for other in moves[index + 1 :]
    )
