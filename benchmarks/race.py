"""Race pylibuv against the other asyncio loops, in interleaved rounds.

    pip install . -r benchmarks/requirements.txt    # and wrk, for the servers
    python benchmarks/race.py --chart docs/race.svg

Each figure is the median of its rounds, and each ratio the median of the rounds' own ratios. The
slower sections take fewer rounds. It needs Linux and an idle machine.
"""

import argparse
import contextlib
import functools
import importlib.util
import math
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import harness
from racing import chart, everyday, latency, lookups, memory, network, scaling, scheduling, servers
from racing.processes import Standing

HERE = Path(__file__).resolve().parent
SUBJECT = "pylibuv"
UNSHARED = "pylibuv, sharing off"
UNJOINED = "pylibuv, joining off"
OBSERVED = "pylibuv, all on"
RIVALS = ("asyncio", "uvloop", "uvloop+aiofastnet", "rloop", "zuvloop")
IDLE_CONNECTIONS = 100
IMPORTS = {"import": "import {0}", "first_loop": "import {0}; {0}.new_event_loop().close()"}
RATES = {"unit": "k ops/s", "scale": 1e-3}
FIXED_RATES = {
    f"{row}@{share}%": (row, share / 100) for row in ("uvicorn", "aiohttp") for share in (10, 50)
}


def names(module, suffix=""):
    return [workload.__name__ + suffix for workload in module.WORKLOADS]


GROUPS = {
    "servers": list(servers.ROWS),
    "fixed_rate": list(FIXED_RATES),
    "observed": ["uvicorn+tools"],
    "everyday": names(everyday),
    "lookups": names(lookups),
    "network": names(network),
    "c": ["c_echo"],
    "scheduling": names(scheduling),
    "idle": names(scheduling, "+idle"),
    "latency": names(latency),
    "memory": names(memory),
    "scaling": names(scaling),
    "start": list(IMPORTS),
}
# Rows that are also known by another name.
ALIASES = {"uvicorn_keep_alive": ["uvicorn"], "aiohttp_keep_alive": ["aiohttp"]}


class Race:
    """Each `run_<group>` method measures the chosen rows of that group, and prints its tables."""

    def __init__(self, rivals, rounds, size):
        self.rivals, self.rounds, self.size = rivals, rounds, size
        self.loops = [SUBJECT, *rivals]
        self.rates = {}
        self.retired = {}

    def run_servers(self, rows):
        def measure(row, server):
            rate, tail = server.under_wrk()
            return {row: rate, f"{row} p99": tail}

        results = self._race_standing(rows, [SUBJECT, UNJOINED, *self.rivals], _server, measure)
        rates = {row: results.pop(row) for row in rows}
        title = f"Servers under wrk, {servers.CONNECTIONS} connections"
        self._show_rates(title, rates, unit="k requests/s", scale=1e-3)
        self._show("Their 99th percentiles", results, unit="ms", scale=1e3, lower_is_better=True)

    def run_fixed_rate(self, rows):
        generator = harness.compile_c(HERE / "open_loop.c", "-lm")

        @functools.cache
        def capacity(row):
            with contextlib.closing(_server(row, UNJOINED)) as server:
                return statistics.median(server.under_wrk()[0] for _ in range(3))

        def start(row, contender):
            capacity(FIXED_RATES[row][0])
            return _server(FIXED_RATES[row][0], contender)

        def measure(row, server):
            served, share = FIXED_RATES[row]
            median, tail = server.at_rate(generator, capacity(served) * share)
            return {f"{row} median": median, f"{row} p99": tail}

        results = self._race_standing(rows, [SUBJECT, UNJOINED], start, measure, 3)
        title = "Latency at a fixed share of what the server can do with joining off"
        self._show(title, results, unit="µs", scale=1e6, rivals=[UNJOINED], lower_is_better=True)

    def run_observed(self, rows):
        with tempfile.TemporaryDirectory() as folder:

            def start(row, contender):
                # That variable also has the server turn everything on.
                shared = {"PROMETHEUS_MULTIPROC_DIR": folder} if contender == OBSERVED else {}
                return servers.Server("uvicorn", SUBJECT, shared)

            results = self._race_standing(
                rows, [OBSERVED, SUBJECT], start, lambda _, server: server.under_wrk()[0], 4
            )
        table = harness.table(results, OBSERVED, unit="k requests/s", scale=1e-3)
        print(f"\n### With health, the watchdog and both kinds of metrics\n\n{table}", flush=True)

    def run_everyday(self, rows):
        self._show_rates("Everyday work", self._race_workloads(rows, self.loops), **RATES)

    def run_lookups(self, rows):
        self._show_rates("Name lookup", self._race_workloads(rows, self.loops), **RATES)

    def run_network(self, rows):
        results = self._race_workloads(rows, self.loops)
        self._show_rates("Echo", results, **RATES)
        results.pop("sock_1k", None)
        self._show_mean("Without sock_1k", harness.ratios(results, SUBJECT, self.rivals))

    def run_scheduling(self, rows, title="Scheduling", share_of_rounds=0.5):
        rivals = self._plain_rivals()
        results = self._race_workloads(rows, [SUBJECT, UNSHARED, *rivals], share_of_rounds)
        self._show_rates(title, results, **RATES)
        self._show_mean("With sharing off", harness.ratios(results, UNSHARED, rivals))

    def run_idle(self, rows):
        self.run_scheduling(rows, f"Scheduling beside {IDLE_CONNECTIONS} idle connections", 0.3)

    def run_c(self, rows):
        program = harness.compile_c(HERE / "echo.c")
        trips = round(network.WORKLOADS[network.tcp_1k] * self.size) // network.CONNECTIONS

        def measure(row, contender):
            if contender == SUBJECT:
                return self._workload("tcp_1k", contender)
            return harness.run_child([program, network.KIB, network.CONNECTIONS, trips])

        results = harness.race(rows, [SUBJECT, "C"], measure, self.rounds)
        self._show("TCP echo, 1 KiB, against C on the same libuv", results, rivals=["C"], **RATES)

    def run_latency(self, rows):
        results = self._race(rows, [SUBJECT, UNSHARED, *self._plain_rivals()], 0.3)
        title = "Wait of incoming data while callbacks keep the loop busy"
        self._show(title, results, unit="µs", scale=1e6, lower_is_better=True)

    def run_memory(self, rows):
        results = self._race(rows, self.loops, 0.1)
        self._show("Memory", results, unit="bytes each", lower_is_better=True)

    def run_scaling(self, rows):
        loops = [loop for loop in self.loops if loop in (SUBJECT, "uvloop")]
        title = "Cost of an operation with ten times as many at once"
        self._show(title, self._race(rows, loops, 0.2), unit="times the cost", rivals=[])

    def run_start(self, rows):
        def measure(row, contender):
            module, environment = _launch(contender)
            statement = IMPORTS[row].format(module)
            timed = (
                f"from time import perf_counter as now; t = now(); {statement}; print(now() - t)"
            )
            return harness.run_child([sys.executable, "-c", timed], environment)

        results = self._race(rows, [SUBJECT, *self._plain_rivals()], 1, measure)
        self._show("Start-up", results, unit="ms", scale=1e3, lower_is_better=True)

    def _plain_rivals(self):
        """aiofastnet changes only a loop's transports."""
        return [rival for rival in self.rivals if "+" not in rival]

    def _race(self, rows, contenders, share_of_rounds=1, measure=None):
        """By default, with a fresh process for each figure."""
        measure = functools.partial(self._unless_retired, measure or self._workload)
        return harness.race(rows, contenders, measure, math.ceil(self.rounds * share_of_rounds))

    def _race_standing(self, rows, contenders, start, measure, share_of_rounds=1):
        """A row at a time, with a process for each contender. A first round warms them up."""
        results = {}
        for row in rows:
            with contextlib.ExitStack() as stack:
                processes = {
                    name: stack.enter_context(contextlib.closing(start(row, name)))
                    for name in contenders
                }

                def visit(row, name, processes=processes):
                    return measure(row, processes[name])

                for name in contenders:
                    self._unless_retired(visit, row, name)
                results |= self._race([row], contenders, share_of_rounds, visit)
        return results

    def _race_workloads(self, rows, contenders, share_of_rounds=1):
        def start(row, contender):
            return Standing(*self._command(row, contender, "--repeat"))

        return self._race_standing(
            rows, contenders, start, lambda _, process: process.ask(), share_of_rounds
        )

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

    def _command(self, row, contender, *options):
        module, environment = _launch(contender)
        workload, _, idle = row.partition("+")
        options += f"--size={self.size}", f"--idle={IDLE_CONNECTIONS if idle else 0}"
        return [sys.executable, HERE / "race_one.py", module, workload, *options], environment

    def _workload(self, row, contender):
        return harness.run_child(*self._command(row, contender))

    def _show(self, title, results, rivals=None, **options):
        rivals = self.rivals if rivals is None else rivals
        table = harness.table(results, SUBJECT, rivals=rivals, **options)
        print(f"\n### {title}\n\n{table}", flush=True)

    def _show_rates(self, title, results, **options):
        self.rates |= harness.medians(results)
        self._show(title, results, **options)
        self._show_mean("Against uvloop", harness.ratios(results, SUBJECT, ["uvloop"]))

    def _show_mean(self, label, ratios):
        if ratios:
            print(f"{label}: {statistics.geometric_mean(ratios.values()):.2f}×.", flush=True)


def _launch(contender):
    """Return the contender's loop, and the environment of its process."""
    environment = {
        "PYLIBUV_POLL_SHARING": "0" if contender == UNSHARED else "1",
        "PYLIBUV_WRITE_JOINING": "0" if contender == UNJOINED else "1",
        "PYTHONDONTWRITEBYTECODE": "",
    }
    return contender.partition(",")[0], environment


def _server(row, contender):
    return servers.Server(row, *_launch(contender))


def _missing(loops):
    modules = [module for loop in loops for module in loop.split("+")]
    return [module for module in modules if not importlib.util.find_spec(module)]


def _parse_arguments():
    def size(text):
        if not 0.01 <= float(text) <= 1:
            raise argparse.ArgumentTypeError("must be between 0.01 and 1")
        return round(float(text), 2)

    every_row = [row for rows in GROUPS.values() for row in rows]
    installed = [name for name in RIVALS if not _missing([name])]
    parser = harness.parser(__doc__, every_row, rounds=15, groups=GROUPS | ALIASES)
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
    needed += ["fastapi"] * ("fastapi" in args.only) + ["aiohttp"] * ("https_client" in args.only)
    needed += ["websockets"] * ("websocket_echo" in args.only)
    needed += ["prometheus_client", "opentelemetry"] * ("uvicorn+tools" in args.only)
    if set(args.only) & {*servers.ROWS, *FIXED_RATES, "uvicorn+tools"}:
        needed += ["uvicorn", "httptools", "aiohttp"]
        if not shutil.which("wrk"):
            parser.error("the servers need wrk; install it, or choose other rows with --only")
    if missing := _missing(needed):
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
