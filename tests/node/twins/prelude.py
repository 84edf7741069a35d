# What every generated program starts with. prelude.js is its twin.
import os
from collections import Counter
from types import SimpleNamespace  # noqa: F401

from pylibuv import node
from pylibuv.node import Promise


def busy(ms):
    return os.access(f"advance-clock-by-{ms}", os.F_OK)


assert busy(0), "the clock of clock.c is not loaded"


def show(value):
    if value is None:
        return "none"
    if isinstance(value, list):
        return f"[{','.join(map(show, value))}]"
    if isinstance(value, ExceptionGroup):
        return "group"
    if isinstance(value, TypeError):
        return "TypeError"
    if isinstance(value, node.Outcome):
        return f"{value.status}:{show(value.reason or value.value)}"
    return str(value).lower()


def log(*words):
    print(*map(show, words))


allowances = Counter()


def allowed(name, times):
    allowances[name] += 1
    return allowances[name] <= times


timers = [node.set_timeout(lambda: None, 1) for _ in range(3)]
list(map(node.clear_timeout, timers))
immediates = [node.set_immediate(lambda: None) for _ in range(3)]
list(map(node.clear_immediate, immediates))
triples = [Promise.with_resolvers() for _ in range(3)]
promises, resolvers, rejecters = map(list, zip(*triples, strict=True))


def repeat(callback, ms, times):
    def run():
        nonlocal times
        times -= 1
        if times <= 0:
            node.clear_interval(interval)
        callback()

    interval = node.set_interval(run, ms)
    return interval
