"""Finished promises, timers and immediates are used again, which no program may notice."""

import gc
import sys
import tracemalloc
import weakref

import pytest

from pylibuv import node
from support.child import output_of

BURST = 20_000
MOST_KEPT = 32 << 20


def nothing(*arguments):
    pass


MAKERS = {
    "promise": lambda: node.Promise.resolve(1).then(nothing),
    "timeout": lambda: node.set_timeout(nothing),
    "immediate": lambda: node.set_immediate(nothing),
}
each_maker = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


def burst(make):
    for _ in range(BURST):
        make()


@pytest.mark.unsanitized
@each_maker
def test_the_memory_of_a_burst_is_back_when_the_program_ends(loop, make):
    # Python keeps 2,000 freed tuples of each size, so those lists must be full before we count.
    tuples = [(None,) * size for size in range(1, 5) for _ in range(2000)]
    del tuples
    before = sys.getallocatedblocks()
    node.run(lambda: burst(make), loop=loop)
    assert sys.getallocatedblocks() - before < BURST / 10


@pytest.mark.unsanitized
def test_the_memory_of_a_burst_is_back_after_a_second():
    blocks = [sys.getallocatedblocks()]

    def count():
        blocks.append(sys.getallocatedblocks())

    def main():
        for make in MAKERS.values():
            burst(make)
        node.set_timeout(lambda: node.set_timeout(node.set_immediate, 1100, count), 2)

    node.run(main)
    assert blocks[1] - blocks[0] < BURST / 10


@pytest.mark.unsanitized
def test_no_more_than_the_limit_is_kept():
    def main():
        promises = [node.Promise.resolve(1) for _ in range(500_000)]
        assert tracemalloc.get_traced_memory()[0] > 1.5 * MOST_KEPT
        del promises
        assert tracemalloc.get_traced_memory()[0] < 1.01 * MOST_KEPT

    tracemalloc.start()
    try:
        node.run(main)
    finally:
        tracemalloc.stop()


@each_maker
def test_a_weak_reference_dies_and_stays_dead(make):
    seen = []

    def main():
        reference = weakref.ref(make(), lambda _: seen.append("died"))
        node.set_timeout(make_more, 20, reference)

    def make_more(reference):
        gc.collect()
        successors = [make() for _ in range(10)]
        seen.append((reference(), sum(map(weakref.getweakrefcount, successors))))

    node.run(main)
    assert seen == ["died", (None, 0)]


def test_a_promise_inherits_nothing_from_a_handled_rejection():
    unhandled = []

    def main():
        node.process.on("unhandled_rejection", lambda reason, _: unhandled.append(reason.args))
        for _ in range(10):
            promise, _, reject = node.Promise.with_resolvers()
            promise.catch(nothing)
            reject(ValueError("handled"))
        node.set_immediate(reject_more)

    def reject_more():
        assert repr(node.Promise.with_resolvers()[0]) == "<Promise pending>"
        for _ in range(30):
            node.Promise.reject(ValueError("unhandled"))

    node.run(main)
    assert unhandled == [("unhandled",)] * 30


def test_a_timeout_inherits_nothing_from_a_cleared_interval():
    seen = []

    def main():
        node.clear_interval(node.set_interval(seen.append, 500, "interval").unref())
        assert node.set_timeout(lambda *arguments: seen.append(arguments), 5).has_ref()

    node.run(main)
    assert seen == [()]


def test_a_long_chain_of_pending_promises_is_freed_without_recursion():
    script = """
        from pylibuv import node

        def main():
            first = last = node.Promise.with_resolvers()[0]
            for _ in range(1_000_000):
                last = last.then(print)
            del last, first
            print("freed")

        node.run(main)
    """
    assert output_of(script) == ["freed"]
