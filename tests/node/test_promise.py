"""Promise and async_function: values, bad input and memory. The twins check the job counts."""

import concurrent.futures
import gc
import threading
import types
import weakref

import pytest

from pylibuv import node
from pylibuv.node import Promise
from support.child import output_of


class Thing:
    def method(self, *_):
        return Promise(lambda *_: None)


@pytest.fixture
def outcome_of(loop):
    """Run `make()` as a program, and return the value or reason of the promise that it gives."""

    def run(make):
        seen = []
        node.run(lambda: make().then(seen.append, seen.append), loop=loop)
        (outcome,) = seen
        return outcome

    return run


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: Promise(None),
        lambda: Promise.resolve().then(1),
        lambda: Promise.resolve().then(None, 1),
        lambda: Promise.resolve().catch(1),
        lambda: Promise.resolve().finally_(1),
        lambda: Promise.reject("text"),
        lambda: Promise.with_resolvers()[2](KeyError),
        lambda: node.async_function(1),
        lambda: node.async_function(lambda: 1)(),
        lambda: node.sleep("1"),
    ],
)
def test_misuse_is_a_type_error_at_the_call(loop, misuse):
    node.attach(loop)
    with pytest.raises(TypeError):
        misuse()
    assert not loop.alive


def test_a_promise_is_made_once():
    with pytest.raises(RuntimeError, match="already made"):
        Promise.resolve().__init__(lambda *_: None)


def test_repr_shows_the_state(loop):
    node.attach(loop)
    promise, resolve, _ = Promise.with_resolvers()
    assert repr(promise) == "<Promise pending>"
    resolve([promise])
    assert repr(promise) == "<Promise fulfilled: [...]>"
    assert repr(Promise.resolve(1)) == "<Promise fulfilled: 1>"


def test_then_takes_its_handlers_by_name(outcome_of):
    assert outcome_of(lambda: Promise.reject(KeyError()).then(on_err=type)) is KeyError
    assert outcome_of(lambda: Promise.resolve(value=1).then(on_ok=str)) == "1"


def test_all_settled(outcome_of):
    error = KeyError()
    first, second = outcome_of(lambda: Promise.all_settled(iter([1, Promise.reject(error)])))
    assert (first.status, first.value, first.reason) == ("fulfilled", 1, None)
    assert (second.status, second.value, second.reason) == ("rejected", None, error)


def test_any_rejects_with_a_group_in_the_order_of_the_items(outcome_of):
    errors = KeyError(), OSError()

    def make():
        later = node.immediate().then(lambda _: Promise.reject(errors[0]))
        return Promise.any([later, Promise.reject(errors[1])])

    group = outcome_of(make)
    assert (type(group), group.exceptions) == (ExceptionGroup, errors)
    assert type(outcome_of(lambda: Promise.any([]))) is ExceptionGroup


@pytest.mark.parametrize("combinator", ["all", "all_settled", "race", "any"])
def test_a_combinator_rejects_what_it_cannot_iterate(outcome_of, combinator):
    assert type(outcome_of(lambda: getattr(Promise, combinator)(5))) is TypeError


def test_a_then_that_is_not_callable_makes_no_thenable(outcome_of):
    value = types.SimpleNamespace(then=1, add_done_callback=print)
    assert outcome_of(lambda: Promise.resolve(value)) is value


def test_a_then_property_that_raises_rejects(outcome_of):
    class Broken:
        then = property(lambda _: 1 / 0)

    assert type(outcome_of(lambda: Promise.resolve(Broken()))) is ZeroDivisionError


@pytest.mark.parametrize("value", [None, 0, (), (1, 2), KeyError(), StopIteration(1)])
def test_await_gives_any_value_as_it_is(outcome_of, value):
    @node.async_function
    async def twice():
        return [await Promise.resolve(value), await node.sleep(1, value)]

    assert [item is value for item in outcome_of(twice)] == [True, True]


def test_a_stop_iteration_that_a_wrapper_keeps_is_not_reused(outcome_of):
    stops = []

    @types.coroutine
    def by_hand(promise):
        steps = promise.__await__()
        try:
            while True:
                yield steps.send(None)
        except StopIteration as stop:
            stops.append(stop)

    @node.async_function
    async def main():
        for number in range(3):
            await by_hand(Promise.resolve(number))
            await Promise.resolve("other")

    outcome_of(main)
    assert [stop.value for stop in stops] == [0, 1, 2]


def test_awaiting_a_stop_iteration_reason_raises(outcome_of):
    @node.async_function
    async def main():
        return await Promise.reject(StopIteration("not a result"))

    assert type(outcome_of(main).__cause__) is StopIteration


def test_a_foreign_awaitable_raises_at_the_await(outcome_of):
    @types.coroutine
    def foreign():
        yield "a request to some other library"

    @node.async_function
    async def main():
        with pytest.raises(TypeError, match="awaits promises and futures"):
            await foreign()
        return await Promise.resolve("went on")

    assert outcome_of(main) == "went on"


def test_an_async_function_works_as_a_method(outcome_of):
    class Box:
        @node.async_function
        async def get(self, *, key):
            """Its docstring."""
            return self, key

    box = Box()
    assert outcome_of(lambda: box.get(key=1)) == (box, 1)
    assert (Box.get.__name__, Box.get.__doc__) == ("get", "Its docstring.")


@pytest.mark.parametrize("interrupt", [KeyboardInterrupt, SystemExit])
@pytest.mark.parametrize("place", ["executor", "handler", "async"])
def test_an_interrupt_never_becomes_a_rejection(loop, interrupt, place):
    def fail(*_):
        raise interrupt

    @node.async_function
    async def later():
        fail(await Promise.resolve())

    starts = {
        "executor": lambda: Promise(fail),
        "handler": lambda: Promise.resolve().then(fail),
        "async": later,
    }
    caught = []
    with pytest.raises(interrupt):
        node.run(lambda: starts[place]().catch(caught.append), loop=loop)
    assert caught == []


def test_thread_pool_futures_are_adopted_and_keep_the_loop_alive(outcome_of):
    release = threading.Event()
    with concurrent.futures.ThreadPoolExecutor(1) as pool:

        def make():
            futures = [pool.submit(release.wait), pool.submit(lambda: 1 / 0), pool.submit(int)]
            futures[2].cancel()
            node.set_timeout(release.set)
            return Promise.all_settled(futures)

        waited, failed, cancelled = outcome_of(make)
    assert waited.value is True
    assert type(failed.reason) is ZeroDivisionError
    assert type(cancelled.reason) is concurrent.futures.CancelledError


def pending_with_handler(thing):
    thing.promise = Promise(lambda *_: None)
    thing.promise.then(thing.method).then(thing.method)


def chain_that_stalls(thing):
    thing.promise = Promise.resolve().then(thing.method).then(thing.method).catch(thing.method)


def fulfilled_with_owner(thing):
    thing.promises = Promise.resolve(thing), Promise.resolve().then(lambda _: thing)


def rejected_with_owner(thing):
    thing.promise = Promise.resolve().then(lambda _: Promise.reject(KeyError(thing)))
    thing.promise.catch(id)


def suspended_for_ever(thing):
    @node.async_function
    async def wait(thing):
        await Promise.resolve(1)
        await thing.promise

    thing.promise = Promise(lambda *_: None)
    wait(thing)


def holding_its_resolvers(thing):
    promise, thing.resolve, _ = Promise.with_resolvers()
    Promise.all([promise]).finally_(thing.method)


CYCLES = [
    pending_with_handler,
    chain_that_stalls,
    fulfilled_with_owner,
    rejected_with_owner,
    suspended_for_ever,
    holding_its_resolvers,
]


@pytest.mark.parametrize("tie", CYCLES)
@pytest.mark.parametrize("ending", ["run", "close"])
def test_cycles_are_collected(loop, tie, ending):
    node.attach(loop)
    thing = Thing()
    tie(thing)
    gone = weakref.ref(thing)
    del thing
    getattr(loop, ending)()
    gc.collect()
    assert gone() is None


def test_a_collection_spares_a_chain_that_is_still_to_run(outcome_of):
    def make():
        promise = Promise.resolve([])
        for number in range(5):
            promise = promise.then(lambda seen, n=number: (gc.collect(0), [*seen, n])[1])
        gc.collect()
        return promise

    assert outcome_of(make) == [0, 1, 2, 3, 4]


def test_an_awaited_value_is_not_kept(loop):
    @node.async_function
    async def main():
        gone = weakref.ref(await Promise.resolve(Thing()))
        await node.immediate()
        assert gone() is None

    node.run(main, loop=loop)


@pytest.mark.unsanitized
def test_a_million_deep_resolves_and_is_freed():
    source = """
        from pylibuv import node
        from pylibuv.node import Promise

        def chain(promise):
            for _ in range(1_000_000):
                promise = promise.then(abs)
            return promise

        def nest(depth):
            return depth and Promise.resolve(depth - 1).then(nest)

        def main():
            chain(Promise(lambda *_: None))  # dropped while pending
            wide = Promise(lambda *_: None)
            for _ in range(300_000):
                wide.then(abs)
            del wide
            chain(Promise.resolve(-7)).then(print).then(lambda _: nest(300_000)).then(print)

        node.run(main)
    """
    assert output_of(source) == ["7", "0"]
