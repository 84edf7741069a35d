"""Readings as Prometheus metrics. Workers share theirs through the library's multiprocess mode."""

import errno
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    multiprocess,
    start_http_server,
)

from pylibuv.metrics._sampler import (
    BLOCK_BOUNDS,
    BLOCK_MEANING,
    COUNTS,
    DELAY_BOUNDS,
    DELAY_MEANING,
    Reading,
)

__all__ = ["REGISTRY", "PrometheusSink"]

_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"


class PrometheusSink:
    """Counters and histograms add up over workers. Gauges name theirs, and go when it does."""

    def __init__(self, registry: CollectorRegistry) -> None:
        self.address: tuple[str, int] | None = None
        self._registry = registry
        self._folder = os.environ.get(_FOLDER_VARIABLE)
        self._server: Any = None
        self._has_complained = False
        common: dict[str, Any] = {"namespace": "pylibuv", "subsystem": "loop", "registry": registry}
        by_worker = {"labelnames": ["worker"], "multiprocess_mode": "livesum", **common}
        self._delay = Histogram("delay_seconds", DELAY_MEANING, buckets=DELAY_BOUNDS, **common)
        self._blocks = Histogram(
            "block_duration_seconds", BLOCK_MEANING, buckets=BLOCK_BOUNDS, **common
        )
        self._turns = Counter("turns", "Turns of the loop", **common)
        self._active = Counter("active_seconds", "Time spent working", **common)
        self._idle = Counter("idle_seconds", "Time spent waiting for events", **common)
        self._utilization = Gauge(
            "utilization_ratio", "The share of the last interval spent working", **by_worker
        )
        self._counts = {name: Gauge(name, text, **by_worker) for name, text in COUNTS.items()}

    def take(self, reading: Reading) -> None:
        for delay in reading.delays:
            self._delay.observe(delay)
        self._turns.inc(reading.turns)
        self._active.inc(reading.active)
        self._idle.inc(reading.idle)
        worker = str(os.getpid())
        self._utilization.labels(worker).set(reading.active / (reading.active + reading.idle or 1))
        for name, count in reading.counts.items():
            self._counts[name].labels(worker).set(count)
        if self._folder:
            _bury_dead_workers(self._folder)
        if self.address and not self._server:
            self._serve(*self.address)

    def take_block(self, seconds: float) -> None:
        self._blocks.observe(seconds)

    def forget_parent(self) -> None:
        if self._server:
            self._server.socket.close()
        self._server = None

    def _serve(self, host: str, port: int) -> None:
        """One worker gets the port. The others keep trying, and so take over when it ends."""
        registry = self._registry
        if self._folder:
            registry = CollectorRegistry()
            multiprocess.MultiProcessCollector(registry)
        try:
            self._server, _ = start_http_server(port, host, registry)
        except OSError as error:
            is_taken = error.errno == errno.EADDRINUSE
            if not self._has_complained and not (is_taken and self._folder):
                self._has_complained = True
                advice = f"; with several workers, set {_FOLDER_VARIABLE} to an empty folder"
                print(
                    f"pylibuv: pid {os.getpid()} cannot serve its metrics on {host}:{port} "
                    f"({error.strerror}){advice * is_taken}",
                    file=sys.stderr,
                )


def _bury_dead_workers(folder: str) -> None:
    """One that was killed could not take its gauges away itself."""
    for path in Path(folder).glob("gauge_livesum_*.db"):
        pid = path.stem.rpartition("_")[2]
        try:
            os.kill(int(pid), 0)
        except ProcessLookupError:
            with suppress(FileNotFoundError):  # another worker was quicker
                multiprocess.mark_process_dead(pid, folder)
        except (PermissionError, ValueError):
            pass
