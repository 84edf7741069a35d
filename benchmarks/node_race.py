"""Race pylibuv.node against Node on twin workloads.

Each figure comes from a fresh process that repeats one workload. Its first runs are left out, so
that V8 has compiled the code and sized its heap, and the median of the others counts.
"""

import os
import statistics
import subprocess
import sys
from pathlib import Path

import harness

HERE = Path(__file__).resolve().parent
WARM_UP_RUNS = 3
TIMED_RUNS = 5
# The operations in one run.
ROWS = {
    "tick_chain": 200_000,
    "tick_batch": 100_000,
    "microtask_chain": 200_000,
    "microtask_batch": 100_000,
    "immediate_chain": 20_000,
    "immediate_batch": 100_000,
    "then_chain": 100_000,
    "await_loop": 200_000,
    "timers_cleared": 100_000,
    "timers_fired": 100_000,
}


def main() -> None:
    parser = harness.parser(__doc__, ROWS)
    parser.add_argument(
        "--node",
        default=os.environ.get("PYLIBUV_TEST_NODE", "node"),
        help="the Node binary; default: %(default)s",
    )
    parser.add_argument(
        "--scale", type=float, default=1, help="a factor for the size of each run; default: 1"
    )
    args = parser.parse_args()
    try:
        version = subprocess.check_output([args.node, "--version"], text=True).strip()
    except OSError as error:
        sys.exit(f"Cannot run Node ({error}); name it with --node.")
    commands = {
        "pylibuv": [sys.executable, HERE / "node_workloads.py"],
        "node": [args.node, HERE / "node_workloads.js"],
    }

    def measure(row: str, contender: str) -> float:
        count = max(1, round(ROWS[row] * args.scale))
        seconds = harness.run_child([*commands[contender], row, count, WARM_UP_RUNS + TIMED_RUNS])
        return count / statistics.median(seconds[WARM_UP_RUNS:])

    results = harness.race(args.only, list(commands), measure, args.rounds)
    print(harness.table(results, "pylibuv", unit="k ops/s", scale=1e-3))
    print(f"\nNode {version}; {harness.machine()}")


if __name__ == "__main__":
    main()
