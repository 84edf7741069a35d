"""C callbacks on our loop beside plain libuv, and the cost of a host's call into Python.

The callbacks are one piece of C on one libuv. On our side they share the loop with a Node layer or
an asyncio loop that is waiting. The call is to an empty Python function.
"""

import ctypes
import os
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import harness

import pylibuv
from pylibuv import node, uv

SOURCE = Path(__file__).with_suffix(".c")
LIBRARY = harness.BUILD_FOLDER / "embedding-joined.so"
CALLBACKS = {"idle": 400_000, "async": 100_000, "timer": 1_000_000, "work": 100_000}
LOOPS = ["plain libuv", "uv.Loop", "node", "asyncio"]
CALLS = ["call", "call holding the GIL", "call that queues a tick"]
WAYS = ["scope", "PyGILState"]


def time_callbacks(row: str, layer: str) -> float:
    library = ctypes.PyDLL(str(LIBRARY))
    library.callbacks_per_second.restype = ctypes.c_double

    def start(loop: object, finished: object = None) -> None:
        count = ctypes.c_long(CALLBACKS[row])
        library.start_joined(ctypes.py_object(loop), row.encode(), count, finished)

    if layer == "asyncio":
        asyncio_loop = pylibuv.new_event_loop()
        stop = ctypes.CFUNCTYPE(None)(lambda: asyncio_loop.call_soon(asyncio_loop.stop) and None)
        asyncio_loop.call_soon(start, asyncio_loop, stop)
        asyncio_loop.run_forever()
        asyncio_loop.uv.run()  # until the rest of C's handles are closed
        asyncio_loop.close()
    elif layer == "node":
        node.run(lambda: node.set_immediate(start, None))
    else:
        with uv.Loop() as loop:
            start(loop)
            loop.run()
    return library.callbacks_per_second()


def time_calls(row: str, way: str) -> float:
    load = ctypes.PyDLL if row == "call holding the GIL" else ctypes.CDLL
    measure = load(str(LIBRARY)).nanoseconds_per_call
    measure.restype = ctypes.c_double
    measure.argtypes = [ctypes.c_void_p, ctypes.py_object, ctypes.c_long, ctypes.c_int]

    def nothing() -> None:
        pass

    function = (lambda: node.next_tick(nothing)) if row == "call that queues a tick" else nothing
    with uv.Loop() as host:
        return measure(host.pointer, function, 1_000_000, way == "scope")


def build_library() -> None:
    headers = [f"-I{pylibuv.get_include()}", f"-I{sysconfig.get_path('include')}"]
    flags = ["-O2", "-Wall", "-shared", "-fPIC", "-DJOINED", *headers]
    compiler = shlex.split(os.environ.get("CC", "cc"))
    subprocess.run([*compiler, *flags, SOURCE, "-o", LIBRARY], check=True)


def main() -> None:
    args = harness.parser(__doc__, [*CALLBACKS, *CALLS], rounds=15).parse_args()
    program = harness.compile_c(SOURCE)
    build_library()

    def measure(row: str, contender: str) -> float | None:
        if contender == "plain libuv":
            return harness.run_child([program, row, str(CALLBACKS[row])])
        if (row, contender) == ("call that queues a tick", "PyGILState"):
            return None
        command = [sys.executable, __file__, "--child", row, contender]
        return harness.run_child(command, {"PYLIBUV_LIBUV": "1.50.0"})

    print(harness.machine())
    if rows := [row for row in args.only if row in CALLBACKS]:
        results = harness.race(rows, LOOPS, measure, args.rounds)
        print(f"\n{harness.table(results, unit='k callbacks/s', scale=1e-3)}\n")
        by_loop = [harness.ratios(results, loop, LOOPS[:1]) for loop in LOOPS[1:]]
        lines = [[row, *(f"{ratios[row]:.2f}" for ratios in by_loop)] for row in rows]
        print(harness.markdown([["ratio to plain libuv", *LOOPS[1:]], *lines]))
    if rows := [row for row in args.only if row in CALLS]:
        results = harness.race(rows, WAYS, measure, args.rounds)
        print(f"\n{harness.table(results, unit='ns')}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        row, contender = sys.argv[2:]
        print((time_callbacks if row in CALLBACKS else time_calls)(row, contender))
    else:
        main()
