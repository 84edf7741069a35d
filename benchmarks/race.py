"""Race pylibuv against the other asyncio loops, in interleaved rounds of fresh processes.

    pip install . -r benchmarks/requirements.txt    # and wrk, for the servers
    python benchmarks/race.py --chart docs/race.svg

Each figure is a median, ± half the range of its rounds. The slower sections take fewer rounds.
A whole run takes ten to fifteen minutes, and needs Linux and an idle machine.
"""

import argparse
import functools
import importlib.util
import math
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import harness
from racing import chart, latency, memory, network, scaling, scheduling, servers

HERE = Path(__file__).resolve().parent
SUBJECT = "pylibuv"
UNSHARED = "pylibuv, sharing off"
RIVALS = ("asyncio", "uvloop", "rloop", "zuvloop")
IDLE_CONNECTIONS = 100
IMPORTS = {"import": "import {0}", "first_loop": "import {0}; {0}.new_event_loop().close()"}
RATES = {"unit": "k ops/s", "scale": 1e-3}


def names(module, suffix=""):
    return [workload.__name__ + suffix for workload in module.WORKLOADS]


GROUPS = {
    "scheduling": names(scheduling),
    "idle": names(scheduling, "+idle"),
    "network": names(network),
    "c": ["c_echo"],
    "servers": list(servers.ROWS),
    "latency": names(latency),
    "memory": names(memory),
    "scaling": names(scaling),
    "start": list(IMPORTS),
}


class Race:
    """Each `run_<group>` method measures the chosen rows of that group, and prints its tables."""

    def __init__(self, rivals, rounds, size):
        self.rivals, self.rounds, self.size = rivals, rounds, size
        self.loops = [SUBJECT, *rivals]
        self.rates = {}
        self.retired = {}

    def run_scheduling(self, rows, title="Scheduling", share_of_rounds=1):
        results = self._race(rows, [SUBJECT, UNSHARED, *self.rivals], share_of_rounds)
        self.rates |= harness.medians(results)
        self._show(title, results, **RATES)
        self._show_mean("Against uvloop", harness.ratios(results, SUBJECT, ["uvloop"]))
        self._show_mean("With sharing off", harness.ratios(results, UNSHARED, self.rivals))

    def run_idle(self, rows):
        self.run_scheduling(rows, f"Scheduling beside {IDLE_CONNECTIONS} idle connections", 0.6)

    def run_network(self, rows):
        results = self._race(rows, self.loops)
        self.rates |= harness.medians(results)
        self._show("Network", results, **RATES)

    def run_c(self, rows):
        program = harness.compile_c(HERE / "echo.c")
        trips = round(network.WORKLOADS[network.tcp_1k] * self.size) // network.CONNECTIONS

        def measure(row, contender):
            if contender == SUBJECT:
                return self._workload("tcp_1k", contender)
            return harness.run_child([program, network.KIB, network.CONNECTIONS, trips])

        results = harness.race(rows, [SUBJECT, "C"], measure, self.rounds)
        self._show("TCP echo, 1 KiB, against C on the same libuv", results, rivals=["C"], **RATES)

    def run_servers(self, rows):
        def measure(row, contender):
            rate, tail = servers.measure(row, *_launch(contender), math.ceil(2 * self.size))
            return {row: rate, f"{row} p99": tail}

        results = self._race(rows, self.loops, 0.6, measure)
        rates = {row: results.pop(row) for row in rows}
        self.rates |= harness.medians(rates)
        title = f"Servers under wrk, {servers.CONNECTIONS} connections"
        self._show(title, rates, unit="k requests/s", scale=1e-3)
        self._show("Their 99th percentiles", results, unit="ms", scale=1e3, lower_is_better=True)

    def run_latency(self, rows):
        results = self._race(rows, [SUBJECT, UNSHARED, *self.rivals], 0.6)
        title = "Wait of incoming data while callbacks keep the loop busy"
        self._show(title, results, unit="µs", scale=1e6, lower_is_better=True)

    def run_memory(self, rows):
        results = self._race(rows, self.loops, 0.2)
        self._show("Memory", results, unit="bytes each", rivals=["uvloop"], lower_is_better=True)

    def run_scaling(self, rows):
        results = self._race(
            rows, [loop for loop in self.loops if loop in (SUBJECT, "uvloop")], 0.6
        )
        title = "Cost of an operation with ten times as many at once"
        self._show(title, results, unit="times the cost", rivals=[])

    def run_start(self, rows):
        def measure(row, contender):
            module, environment = _launch(contender)
            statement = IMPORTS[row].format(module)
            timed = (
                f"from time import perf_counter as now; t = now(); {statement}; print(now() - t)"
            )
            return harness.run_child([sys.executable, "-c", timed], environment)

        results = self._race(rows, self.loops, 3, measure)
        options = {"unit": "ms", "scale": 1e3, "rivals": ["uvloop"], "lower_is_better": True}
        self._show("Start-up", results, **options)

    def _race(self, rows, contenders, share_of_rounds=1, measure=None):
        measure = functools.partial(self._unless_retired, measure or self._workload)
        return harness.race(rows, contenders, measure, math.ceil(self.rounds * share_of_rounds))

    def _unless_retired(self, measure, row, contender):
        """A rival that fails a row is out of that row. Our own failure ends the race."""
        if (row, contender) in self.retired:
            return None
        try:
            return measure(row, contender)
        except (SystemExit, subprocess.TimeoutExpired) as failure:
            if contender not in self.rivals:
                raise
            self.retired[row, contender] = str(failure).strip().splitlines()[-1]
            return None

    def _workload(self, row, contender):
        module, environment = _launch(contender)
        workload, _, idle = row.partition("+")
        options = [f"--size={self.size}", f"--idle={IDLE_CONNECTIONS if idle else 0}"]
        command = [sys.executable, HERE / "race_one.py", module, workload, *options]
        return harness.run_child(command, environment)

    def _show(self, title, results, rivals=None, **options):
        rivals = self.rivals if rivals is None else rivals
        table = harness.table(results, SUBJECT, rivals=rivals, **options)
        print(f"\n### {title}\n\n{table}", flush=True)

    def _show_mean(self, label, ratios):
        if ratios:
            print(f"{label}: {statistics.geometric_mean(ratios.values()):.2f}×.", flush=True)


def _launch(contender):
    """Return the contender's module, and the environment of its process."""
    sharing = "0" if contender == UNSHARED else "1"
    environment = {"PYLIBUV_POLL_SHARING": sharing, "PYTHONDONTWRITEBYTECODE": ""}
    return contender.partition(",")[0], environment


def _parse_arguments():
    def size(text):
        if not 0.01 <= float(text) <= 1:
            raise argparse.ArgumentTypeError("must be between 0.01 and 1")
        return round(float(text), 2)

    every_row = [row for rows in GROUPS.values() for row in rows]
    installed = [name for name in RIVALS if importlib.util.find_spec(name)]
    parser = harness.parser(__doc__, every_row, groups=GROUPS)
    parser.add_argument(
        "--rivals",
        type=lambda text: text.split(","),
        default=installed,
        metavar="A,B",
        help=f"modules with new_event_loop(); default: those installed of {', '.join(RIVALS)}",
    )
    parser.add_argument("--size", type=size, default=1, help="share of the full work, for a trial")
    parser.add_argument("--chart", type=Path, default=harness.BUILD_FOLDER / "race.svg")
    args = parser.parse_args()

    needed = [SUBJECT, *args.rivals]
    if set(args.only) & set(servers.ROWS):
        needed += ["uvicorn", "httptools", "aiohttp"]
        if not shutil.which("wrk"):
            parser.error("the servers need wrk; install it, or choose other rows with --only")
    if missing := [name for name in needed if not importlib.util.find_spec(name)]:
        parser.error(f"install {', '.join(missing)} first; see benchmarks/requirements.txt")
    return args


def main():
    args = _parse_arguments()
    race = Race(args.rivals, args.rounds, args.size)
    print(harness.machine())
    for group, rows in GROUPS.items():
        if chosen := [row for row in rows if row in args.only]:
            getattr(race, f"run_{group}")(chosen)

    for (row, rival), reason in race.retired.items():
        print(f"\n{rival} failed {row}: {reason}")
    if race.rates.keys() & chart.TITLES.keys():
        args.chart.parent.mkdir(parents=True, exist_ok=True)
        svg = chart.draw(race.rates, race.loops, SUBJECT, harness.machine())
        args.chart.write_text(svg, encoding="utf-8")
        print(f"\nThe chart is in {args.chart}.")


if __name__ == "__main__":
    main()
