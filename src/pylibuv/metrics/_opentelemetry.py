"""Readings as OpenTelemetry instruments. Each worker exports its own, under its pid."""

import os
from functools import partial

from opentelemetry.metrics import CallbackOptions, MeterProvider, Observation, get_meter

from pylibuv import __version__
from pylibuv.metrics._sampler import (
    BLOCK_BOUNDS,
    BLOCK_MEANING,
    COUNTS,
    DELAY_BOUNDS,
    DELAY_MEANING,
    Reading,
)

# The field of `Health`, then the instrument's name and unit.
_INSTRUMENTS = {
    "tasks": ("task.count", "{task}"),
    "connections": ("connection.count", "{connection}"),
    "unsent_bytes": ("write_buffer.usage", "By"),
    "ready_callbacks": ("callback.ready", "{callback}"),
    "timers": ("timer.count", "{timer}"),
    "executor_backlog": ("executor.job.pending", "{job}"),
}


class OpenTelemetrySink:
    def __init__(self, provider: MeterProvider | None) -> None:
        meter = get_meter("pylibuv", __version__, provider)
        self._counts: dict[str, int] = {}
        self._delay = meter.create_histogram(
            "pylibuv.loop.delay",
            "s",
            DELAY_MEANING,
            explicit_bucket_boundaries_advisory=DELAY_BOUNDS,
        )
        self._blocks = meter.create_histogram(
            "pylibuv.loop.block.duration",
            "s",
            BLOCK_MEANING,
            explicit_bucket_boundaries_advisory=BLOCK_BOUNDS,
        )
        self._turns = meter.create_counter("pylibuv.loop.turns", "{turn}", "Turns of the loop")
        self._time = meter.create_counter("pylibuv.loop.time", "s", "Time spent in each state")
        for field, (name, unit) in _INSTRUMENTS.items():
            meter.create_observable_up_down_counter(
                f"pylibuv.loop.{name}", [partial(self._observe, field)], unit, COUNTS[field]
            )

    def take(self, reading: Reading) -> None:
        worker = _worker()
        for delay in reading.delays:
            self._delay.record(delay, worker)
        self._turns.add(reading.turns, worker)
        self._time.add(reading.active, {**worker, "pylibuv.loop.state": "active"})
        self._time.add(reading.idle, {**worker, "pylibuv.loop.state": "idle"})
        self._counts = reading.counts

    def take_block(self, seconds: float) -> None:
        self._blocks.record(seconds, _worker())

    def forget_parent(self) -> None:
        self._counts = {}

    def _observe(self, field: str, options: CallbackOptions) -> list[Observation]:
        counts = self._counts
        return [Observation(counts[field], _worker())] if counts else []


def _worker() -> dict[str, int | str]:
    """Forked workers share their master's resource, which would make their series collide."""
    return {"process.pid": os.getpid()}
