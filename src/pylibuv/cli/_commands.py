"""`pylibuv trace`, `show` and `compare`."""

import gc
import json
import os

from pylibuv import trace
from pylibuv.cli._arguments import parse_compare, parse_show, parse_trace
from pylibuv.cli._launch import Trouble, launch
from pylibuv.cli._output import check_target, deliver, emit, wants_color
from pylibuv.cli._program import Program
from pylibuv.cli._tracing import Tracer
from pylibuv.trace._compare import DEFAULT_RUNS, DEFAULT_TIMEOUT
from pylibuv.trace._trace import DEFAULT_LIMIT

_INTERRUPTED = 130


def run(name: str, words: list[str]) -> int:
    if name == "trace":
        options, program = parse_trace(words, DEFAULT_LIMIT)
        return launch(Program(program), options, Tracer(options))
    try:
        return _show(words) if name == "show" else _compare(words)
    except (OSError, ValueError, trace.CompareError) as error:
        raise Trouble(error) from None
    except KeyboardInterrupt:
        return _INTERRUPTED


def _show(words: list[str]) -> int:
    options = parse_show(words)
    targets = list(map(check_target, options.output or ()))
    gc.disable()  # it would walk the records of a long trace again and again
    deliver(trace.load(options.file), targets, options.times)
    return 0


def _compare(words: list[str]) -> int:
    options, program = parse_compare(words, DEFAULT_RUNS, DEFAULT_TIMEOUT, DEFAULT_LIMIT)
    if options.output and check_target(options.output).lower().endswith(".json"):
        raise Trouble("compare -o saves a page, so the name must end in .html; for JSON use --json")
    if program[0] not in ("-m", "-c", "-"):
        os.stat(program[0])
    shared = ["--asyncio"] if options.asyncio else []
    if options.module_semantics:
        shared.append(f"--module-semantics={options.module_semantics}")
    result = trace.compare(
        program,
        libuv=options.libuv,
        drain=options.drain,
        options=shared,
        runs=options.runs,
        timeout=options.timeout,
        limit=options.limit,
    )
    if options.json:
        emit(json.dumps(result.to_json(), indent=2))
    else:
        emit(result.format(color=wants_color()))
    if options.output:
        result.save(options.output)
    return 0 if result.verdict == "same" else 1
