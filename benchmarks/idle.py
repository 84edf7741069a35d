"""One turn of the loop with an Idle callback: the thin binding against C on the same libuv."""

import sys
import time
from pathlib import Path

import harness

from pylibuv import uv

TURNS = 1_000_000


def turns_a_second(libuv: str) -> float:
    turns_left = TURNS

    def count_turn(idle: uv.Idle) -> None:
        nonlocal turns_left
        turns_left -= 1
        if turns_left == 0:
            idle.close()

    with uv.Loop(libuv) as loop:
        uv.Idle(loop).start(count_turn)
        began = time.perf_counter()
        loop.run()
        elapsed = time.perf_counter() - began
    if turns_left:
        sys.exit(f"the loop ended with {turns_left} turns left")
    return TURNS / elapsed


def main() -> None:
    args = harness.parser(__doc__, uv.BUNDLED_VERSIONS).parse_args()
    source = Path(__file__).with_suffix(".c")
    programs = {libuv: harness.compile_c(source, libuv=libuv) for libuv in args.only}

    def measure(libuv: str, contender: str) -> float:
        if contender == "C":
            return harness.run_child([programs[libuv], str(TURNS)])
        return harness.run_child([sys.executable, __file__, "--child", libuv])

    results = harness.race(args.only, ["pylibuv", "C"], measure, args.rounds)
    print(harness.machine(), end="\n\n")
    print(harness.table(results, "pylibuv", unit="k turns/s", scale=1e-3))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        print(turns_a_second(sys.argv[2]))
    else:
        main()
