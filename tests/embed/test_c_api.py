"""The C API, on a loop that Python owns and on a host's."""

import asyncio
import concurrent.futures
import ctypes
import gc
import select
import threading
import weakref
from ctypes import byref, py_object
from queue import SimpleQueue

import pytest

import pylibuv
from pylibuv import aio, node, uv
from support import native
from support.c_api import CALLBACK, LOOP, with_gil, without_gil
from support.child import output_of
from support.system import UV_ECANCELED, UV_EINVAL

QUEUES = ["next_tick", "queue_microtask", "set_immediate"]
NULL = py_object()


class Poster(ctypes.Structure):
    counts = ("wanted", "accepted", "delivered", "cancelled", "out_of_order")
    _fields_ = [("loop", LOOP), *((name, ctypes.c_long) for name in counts)]


@pytest.fixture
def calls():
    """The (data, status) of each call of its C `callback`."""

    class Calls(list):
        callback = CALLBACK(lambda loop, data, status: calls.append((data, status)))

    calls = Calls()
    return calls


def in_callback(loop, action):
    uv.Idle(loop).start(lambda idle: (idle.close(), action()))


def in_thread(action):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        return pool.submit(action).result()


def outcomes_of(promise):
    seen = []
    promise.then(lambda value: seen.append(("ok", value)), lambda e: seen.append(("error", e)))
    return seen


# Joining


def test_join_gives_the_loop_and_its_libuv(loop, joined):
    assert (joined[0].raw, joined[0].object) == (loop.pointer, loop)
    uv_version = ctypes.cast(joined[0].uv, ctypes.POINTER(ctypes.c_void_p))[1]
    expected = ctypes.CDLL(loop.libuv_path).uv_version
    assert uv_version == ctypes.cast(expected, ctypes.c_void_p).value
    assert not loop.alive


@pytest.mark.parametrize("given", [None, NULL])
def test_join_finds_the_running_loop(api, loop, given):
    found = []
    in_callback(loop, lambda: found.append(api.join(given)))
    loop.run()
    assert found[0][0].object is loop
    api.release(found[0])


def test_join_takes_an_asyncio_loop(api):
    async def main():
        for given in (asyncio.get_running_loop(), None):
            reference = api.join(given)
            assert reference[0].object is asyncio.get_running_loop().uv
            api.release(reference)

    pylibuv.run(main())


def test_join_finds_the_loop_from_a_node_programs_body():
    same = []

    def main():
        reference = with_gil.join(None)
        same.append(reference[0].object is node.current_loop())
        with_gil.release(reference)

    node.run(main)
    assert same == [True]


def test_join_refuses_what_is_no_loop_of_ours(loop):
    async def under_stock_asyncio():
        with_gil.join(None)

    with pytest.raises(RuntimeError, match="no pylibuv loop is running"):
        asyncio.run(under_stock_asyncio())
    with pytest.raises(TypeError, match="expected a pylibuv.uv.Loop or a pylibuv.Loop, not 3"):
        with_gil.join(3)
    loop.close()
    with pytest.raises(RuntimeError, match="the loop is closed"):
        with_gil.join(loop)


def test_without_the_gil_a_failure_goes_to_the_unraisable_hook(unraisable):
    assert not without_gil.join(3)
    assert [type(error) for error in unraisable] == [TypeError]


def test_a_reference_outlives_the_loop_and_is_its_last(api, calls):
    loop = uv.Loop()
    alive = weakref.ref(loop)
    reference = api.join(loop)
    assert api.retain(reference) == 0
    loop.close()
    del loop
    for _ in range(2):
        gc.collect()
        assert alive() is not None
        assert reference[0].raw is None
        assert api.post(reference, calls.callback, 1) == UV_ECANCELED
        assert in_thread(lambda: api.release(reference)) == 0
    gc.collect()
    assert (alive(), calls) == (None, [])


def test_refs_are_counted(api, loop, joined):
    for action, alive in [(api.ref, True), (api.ref, True), (api.unref, True), (api.unref, False)]:
        assert (action(joined), loop.alive) == (0, alive)
    with pytest.raises(RuntimeError, match="more often than pylibuv_ref"):
        with_gil.unref(joined)
    api.ref(joined)
    loop.close()
    assert api.unref(joined) == 0


def test_the_loop_does_not_close_under_a_handle_of_cs(loop, joined, probe):
    probe.with_gil.call_from_timer(joined, py_object(list))
    with pytest.raises(OSError, match="C code still has 1 open handle"):
        loop.close()
    loop.run()
    loop.close()


def test_other_threads_are_refused_while_the_loop_runs(loop, joined, calls, probe):
    def from_elsewhere():
        for use in (
            lambda: with_gil.next_tick(joined, calls.callback, 1),
            lambda: with_gil.ref(joined),
            lambda: with_gil.new_promise(joined),
            lambda: with_gil.step(joined),
            lambda: probe.with_gil.call_in_scope(joined, py_object(list)),
        ):
            with pytest.raises(RuntimeError, match="running in another thread"):
                use()

    in_callback(loop, lambda: in_thread(from_elsewhere))
    loop.run()
    loop.close()
    assert calls == []


# Scopes


def test_ticks_drain_when_the_outermost_scope_closes(loop, joined, probe):
    node.attach(loop)
    seen = []

    def inner():
        node.queue_microtask(lambda: seen.append("microtask"))
        node.next_tick(seen.append, "tick")

    def outer():
        assert probe.without_gil.call_in_scope(joined, py_object(inner)) == 0
        seen.append("inner scope closed")

    probe.with_gil.call_from_timer(joined, py_object(outer))
    uv.Timer(loop).start(lambda timer: (timer.close(), seen.append("next timer")), 0)
    loop.run()
    assert seen == ["inner scope closed", "tick", "microtask", "next timer"]


@pytest.mark.parametrize("gil", ["with_gil", "without_gil"])
def test_a_scope_between_runs_drains_too(loop, joined, probe, gil):
    seen = []
    body = py_object(lambda: node.next_tick(lambda: seen.append(node.current_loop())))
    assert getattr(probe, gil).call_in_scope(joined, body) == 0
    assert (seen, loop.running) == ([loop], False)


def test_an_exception_in_a_scope_goes_where_a_callbacks_goes(loop, joined, probe):
    def fail():
        raise KeyError

    probe.with_gil.call_from_timer(joined, py_object(fail))
    with pytest.raises(KeyError):
        loop.run()
    seen = []
    loop.exception_handler = seen.append
    probe.with_gil.call_from_timer(joined, py_object(fail))
    loop.run()
    assert [type(error) for error in seen] == [KeyError]


def test_a_scope_works_on_a_closed_loop_and_may_release_it(probe):
    loop = uv.Loop()
    reference = with_gil.join(loop)
    loop.close()
    seen = []
    body = py_object(lambda: seen.append((with_gil.release(reference), gc.collect())))
    assert probe.without_gil.call_in_scope(reference, body) == 0
    assert len(seen) == 1


# Queues


def test_c_callbacks_share_pythons_queues(api, loop, joined, calls):
    node.attach(loop)

    def body():
        for number, queue in reversed(list(enumerate(QUEUES, 1))):
            assert getattr(api, queue)(joined, calls.callback, number) == 0
            getattr(node, queue)(lambda queue=queue: calls.append(queue))

    in_callback(loop, body)
    loop.run()
    assert calls == [(1, 0), QUEUES[0], (2, 0), QUEUES[1], (3, 0), QUEUES[2]]


@pytest.mark.parametrize("queue", [*QUEUES, "post"])
def test_a_callback_that_never_ran_is_cancelled(api, loop, joined, calls, queue):
    assert getattr(api, queue)(joined, calls.callback, 7) == 0
    assert calls == []
    loop.close()
    assert calls == [(7, UV_ECANCELED)]


@pytest.mark.parametrize("queue", QUEUES)
def test_a_refused_callback_is_never_called(loop, joined, calls, queue):
    with pytest.raises(TypeError, match="must not be NULL"):
        getattr(with_gil, queue)(joined, CALLBACK(), 1)
    loop.close()
    with pytest.raises(RuntimeError, match="the loop is closed"):
        getattr(with_gil, queue)(joined, calls.callback, 1)
    assert calls == []


def test_a_c_callback_may_raise(loop, joined, probe):
    with_gil.next_tick(joined, CALLBACK(("raise_from_job", probe.with_gil)), None)
    with pytest.raises(KeyError, match="from C"):
        loop.run()


# Posts


def under_uv(start, stopper):
    with uv.Loop() as loop:
        start(loop)
        loop.run()


def under_node(start, stopper):
    def main():
        node.set_timeout(print, 60_000).unref()
        node.set_immediate(start, None)

    node.run(main)


def under_asyncio(start, stopper):
    async def main():
        start(None)
        await asyncio.wait_for(asyncio.wrap_future(stopper), 60)

    pylibuv.run(main())


@pytest.mark.parametrize("run", [under_uv, under_node, under_asyncio])
def test_c_callbacks_and_posts_never_take_the_gil(probe, run):
    """Nor does a layer that is only waiting, in the turns that they cause."""
    references = SimpleQueue()
    stopper = concurrent.futures.Future()

    def start(loop):
        probe.with_gil.start_relay(reference := with_gil.join(loop))
        references.put(reference)

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        done = pool.submit(run, start, stopper)
        reference = references.get(timeout=60)
        probe.without_gil.wait_for_relay()
        steps = probe.with_gil.keep_gil_during_relay()
        stopper.set_result(None)
        done.result()
    with_gil.release(reference)
    assert steps == 4


def test_posts_from_many_threads_arrive_in_order(loop, joined, probe):
    posters = [Poster(joined, wanted=20_000) for _ in range(4)]
    last = CALLBACK(lambda loop, data, status: with_gil.unref(loop) and None)

    def post(poster):
        probe.without_gil.post_parcels(byref(poster))
        without_gil.post(joined, last, None)

    threads = [threading.Thread(target=post, args=[poster]) for poster in posters]
    for thread in threads:
        with_gil.ref(joined)
        thread.start()
    loop.run()
    for thread in threads:
        thread.join()
    assert [(p.delivered, p.out_of_order) for p in posters] == [(20_000, 0)] * 4


def test_posts_that_race_with_closing_are_each_called_once(loop, joined, probe):
    poster = Poster(joined, wanted=2_000_000)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        with_gil.ref(joined)
        status = pool.submit(probe.without_gil.post_parcels, byref(poster))
        loop.run(uv.RunMode.ONCE)
        loop.close()
    assert status.result() == (0 if poster.accepted == poster.wanted else UV_ECANCELED)
    assert (poster.delivered + poster.cancelled, poster.out_of_order) == (poster.accepted, 0)


def test_a_post_needs_a_callback(api, joined):
    assert api.post(joined, CALLBACK(), None) == UV_EINVAL


def test_a_forked_child_cannot_post():
    source = """
        import os, sys
        sys.path.insert(0, sys.argv[1])
        from pylibuv import uv
        from support.c_api import CALLBACK, with_gil
        with uv.Loop() as loop:
            reference = with_gil.join(loop)
            if os.fork() == 0:
                os._exit(-with_gil.post(reference, CALLBACK(print), None))
            print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert output_of(source, native.ROOT / "tests") == [str(-UV_ECANCELED)]


# Promises and futures


def test_a_promise_is_settled_once(api, loop, joined):
    node.attach(loop)
    error = KeyError()
    promises = [api.new_promise(joined) for _ in range(3)]
    seen = [outcomes_of(promise) for promise in promises]
    api.resolve(joined, promises[0], 42)
    api.resolve(joined, promises[1], NULL)
    api.reject(joined, promises[2], error)
    for promise in promises:
        assert (api.resolve(joined, promise, 0), api.reject(joined, promise, error)) == (0, 0)
    loop.run()
    assert seen == [[("ok", 42)], [("ok", None)], [("error", error)]]


@pytest.mark.parametrize("kind", ["promise", "asyncio future", "concurrent future"])
def test_a_task_resumes_when_a_c_callback_settles_what_it_awaits(kind, probe):
    async def settled_by(settle):
        reference = with_gil.join(None)
        if kind == "promise":
            target = awaitable = with_gil.new_promise(reference)
        elif kind == "asyncio future":
            target = awaitable = asyncio.get_running_loop().create_future()
        else:
            awaitable = asyncio.wrap_future(target := concurrent.futures.Future())
        body = py_object(lambda: settle(reference, py_object(target)))
        probe.with_gil.call_from_timer(reference, body)
        try:
            return await awaitable
        finally:
            with_gil.release(reference)

    assert pylibuv.run(settled_by(lambda loop, target: with_gil.resolve(loop, target, 42))) == 42
    with pytest.raises(KeyError, match="from C"):
        pylibuv.run(settled_by(probe.with_gil.reject_with_raised))


def test_a_cancelled_future_is_left_alone(api, joined):
    future = concurrent.futures.Future()
    future.cancel()
    assert (api.resolve(joined, future, 1), api.reject(joined, future, KeyError())) == (0, 0)
    assert future.cancelled()


def test_settling_checks_its_arguments(joined):
    future = concurrent.futures.Future()
    for target in (3, NULL):
        with pytest.raises(TypeError, match="expected a promise or a future"):
            with_gil.resolve(joined, target, 1)
    with pytest.raises(TypeError, match="must be an exception, not str"):
        with_gil.reject(joined, future, "no")
    with pytest.raises(TypeError, match="none is set"):
        with_gil.reject(joined, future, NULL)
    assert not future.done()


# Inside a foreign loop


def test_stepping(api, loop, joined, unraisable, probe):
    def state():
        timeout = ctypes.c_int()
        assert api.backend_timeout(joined, byref(timeout)) == 0
        return timeout.value, bool(select.select([api.backend_fd(joined)], [], [], 0)[0])

    assert (api.step(joined), api.step(joined), state()) == (0, 0, (-1, False))
    assert (api.wake(joined), state()) == (0, (-1, True))
    assert (api.step(joined), state()) == (0, (-1, False))
    probe.with_gil.call_in_scope(joined, py_object(list))
    assert state() == (-1, True)

    in_callback(loop, lambda: 1 / 0)
    assert api.step(joined) == 0
    assert [type(error) for error in unraisable] == [ZeroDivisionError]
    loop.close()
    with pytest.raises(RuntimeError, match="the loop is closed"):
        with_gil.step(joined)


# On a host's loop


@pytest.fixture
def attached(loop):
    """The `loop` fixture stands in for the host."""
    reference = with_gil.attach(loop.pointer, None)
    yield reference
    with_gil.detach(reference)
    with_gil.release(reference)


def copy_of_table(joined):
    size = ctypes.c_size_t.from_address(joined[0].uv).value
    slots = ctypes.c_void_p * (size // ctypes.sizeof(ctypes.c_void_p))
    return slots.from_buffer_copy(slots.from_address(joined[0].uv))


def test_attach_and_detach(api, loop, calls):
    reference = api.attach(loop.pointer, None)
    guest = reference[0].object
    assert (guest.borrowed, guest.pointer, guest.libuv_path) == (
        True,
        loop.pointer,
        loop.libuv_path,
    )
    api.next_tick(reference, calls.callback, 1)
    loop.run()
    api.set_immediate(reference, calls.callback, 2)
    assert (api.detach(reference), api.detach(reference), api.release(reference)) == (0, 0, 0)
    assert (guest.closed, calls) == (True, [(1, 0), (2, UV_ECANCELED)])
    loop.close()


def test_a_posted_callback_may_detach(loop, attached, calls):
    detach = CALLBACK(lambda reference, data, status: without_gil.detach(reference) and None)
    with_gil.ref(attached)
    with_gil.post(attached, detach, None)
    with_gil.post(attached, calls.callback, 1)
    loop.run()
    assert calls == [(1, UV_ECANCELED)]


def test_each_side_keeps_to_its_own(joined, attached):
    with pytest.raises(RuntimeError, match="a loop that belongs to Python"):
        with_gil.detach(joined)
    with pytest.raises(RuntimeError, match="a loop that belongs to a host"):
        with_gil.step(attached)
    with pytest.raises(ValueError, match="0x0 is not the address of an open uv_loop_t"):
        with_gil.attach(None, None)


def test_a_hosts_table_is_copied_and_may_be_short(loop, joined):
    table = copy_of_table(joined)
    table[0] -= 23 * ctypes.sizeof(ctypes.c_void_p)  # all that came after 1.44
    reference = with_gil.attach(loop.pointer, table)
    ctypes.memset(table, 0, ctypes.sizeof(table))
    with reference[0].object as guest:
        assert (guest.libuv_version, guest.libuv_path) == (loop.libuv_version, None)
        with pytest.raises(NotImplementedError):
            guest.metrics_info()
    with_gil.release(reference)


def test_a_wrong_table_is_refused(loop, joined):
    table = copy_of_table(joined)
    table[3] = None
    with pytest.raises(ValueError, match="the host's function table lacks uv_library_shutdown"):
        with_gil.attach(loop.pointer, table)
    with uv.Loop("1.44" if loop.libuv_version > (1, 45) else "1.50") as other:
        with pytest.raises(ValueError, match="not by that of the function table"):
            with_gil.attach(other.pointer, joined[0].uv)


def test_a_host_may_attach_in_one_thread_and_run_in_another(attached, probe):
    guest = attached[0].object
    asyncio_loop = aio.attach(guest)
    local = threading.local()
    seen = []

    async def task():
        await node.sleep(1)
        await asyncio.sleep(0.001)
        seen.append((local.value, asyncio.get_running_loop()))

    def start():
        local.value = "kept between callbacks"
        seen.append(threading.get_ident())
        asyncio.ensure_future(task(), loop=asyncio_loop)

    probe.with_gil.call_from_timer(attached, py_object(start))
    probe.without_gil.run_in_c_thread(attached)
    assert seen[0] != threading.get_ident()
    assert seen[1:] == [("kept between callbacks", asyncio_loop)]
    guest.close()  # which this thread may do, as the other has ended
