"""What every workload uses to time itself and to check its result."""

import time


class Stopwatch:
    """Times its `with` block, so that a workload's checks stay outside the figure."""

    def __enter__(self):
        self._start = time.perf_counter()
        return self

    def __exit__(self, *_):
        self._seconds = time.perf_counter() - self._start

    def rate(self, operations):
        return operations / self._seconds


def expect(condition, what):
    if not condition:
        raise AssertionError(f"wrong result: expected {what}")
