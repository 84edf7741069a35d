"""Race pylibuv against winloop and asyncio's two loops on Windows, in interleaved rounds.

    pip install . winloop
    python benchmarks/race_windows.py

Under Wine only the scheduling rows say anything about Windows, since I/O costs what Wine makes it.
"""

import contextlib
import sys
from pathlib import Path

import harness
from racing import network, scheduling
from racing.processes import Standing

LOOPS = {
    "pylibuv": "pylibuv",
    "winloop": "winloop",
    "Proactor": "asyncio:ProactorEventLoop",
    "Selector": "asyncio:SelectorEventLoop",
}
GROUPS = {
    "scheduling": [workload.__name__ for workload in scheduling.WORKLOADS],
    "network": [workload.__name__ for workload in network.WORKLOADS],
}


def race(row, rounds, size):
    script = Path(__file__).with_name("race_one.py")
    with contextlib.ExitStack() as held:
        processes = {}
        for name, factory in LOOPS.items():
            command = [sys.executable, script, factory, row, f"--size={size}", "--repeat"]
            processes[name] = held.enter_context(contextlib.closing(Standing(command, {})))
        for process in processes.values():
            process.ask()  # to warm up
        return harness.race([row], list(LOOPS), lambda _, name: processes[name].ask(), rounds)


def main():
    parser = harness.parser(__doc__, [row for rows in GROUPS.values() for row in rows], 5, GROUPS)
    parser.add_argument("--size", type=float, default=1, help="the share of each row's full size")
    args = parser.parse_args()
    print(harness.machine())
    for group, rows in GROUPS.items():
        results = {}
        for row in filter(args.only.__contains__, rows):
            results |= race(row, args.rounds, args.size)
        if results:
            print(f"\n{group}\n\n{harness.table(results, 'pylibuv', unit='k ops/s', scale=1e-3)}")


if __name__ == "__main__":
    main()
