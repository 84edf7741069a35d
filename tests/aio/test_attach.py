"""An asyncio loop on a libuv loop that someone else runs."""

import asyncio
import gc
import sys
import threading
import time
import weakref

import pytest

from pylibuv import aio, node, uv
from support.connections import connect, turns
from support.handles import owned


@pytest.fixture
def attached(loop):
    attached = aio.attach(loop)
    yield attached
    aio.detach(attached)


async def read_late():
    _, protocol, peer = await connect()
    threading.Timer(0.01, peer.close).start()
    await protocol.lost


async def wait_for_child():
    await (await asyncio.create_subprocess_exec(sys.executable, "-S", "-c", "")).wait()


@pytest.mark.parametrize(
    "work",
    [
        turns,
        lambda: asyncio.sleep(0.01),
        lambda: asyncio.to_thread(time.sleep, 0.01),
        read_late,
        wait_for_child,
    ],
    ids=["callbacks", "timer", "executor", "socket", "subprocess"],
)
def test_work_keeps_the_hosts_run_going_and_no_longer(loop, attached, work):
    task = asyncio.create_task(work())
    assert loop.run() is False
    task.result()


def test_a_cancelled_timer_and_a_removed_reader_let_the_run_end(loop, attached, pipe):
    timer = attached.call_later(1000, int)
    attached.add_reader(pipe[0], int)
    assert loop.run(uv.RunMode.NOWAIT) is True
    timer.cancel()
    attached.remove_reader(pipe[0])
    assert loop.run() is False


def test_a_host_that_steps_learns_how_long_it_may_sleep(loop, attached, pipe):
    attached.call_later(1000, int)
    attached.call_soon(attached.add_reader, pipe[0], int)
    assert loop.backend_timeout == 0
    for _ in range(2):
        loop.run(uv.RunMode.NOWAIT)
    assert 900_000 < loop.backend_timeout <= 1_000_001


def test_the_host_may_run_in_another_thread(loop, attached):
    async def where():
        return asyncio.get_running_loop(), threading.current_thread()

    task = asyncio.create_task(where())
    thread = threading.Thread(target=loop.run)
    thread.start()
    thread.join()
    assert task.result() == (attached, thread)


def test_tasks_advance_under_node_run(libuv):
    def main():
        aio.attach(node.current_loop())
        task = asyncio.create_task(asyncio.sleep(0.001, "task"))
        node.Promise.resolve(task).then(seen.append)

    seen = []
    with uv.Loop(libuv) as loop:
        node.run(main, loop=loop)
    assert seen == ["task"] and asyncio._get_running_loop() is None


def test_an_attached_loop_cannot_be_run_stopped_or_attached_twice(loop, attached):
    assert asyncio.get_running_loop() is attached and attached.is_running() and attached.uv is loop
    with pytest.raises(RuntimeError, match="already running"):
        attached.run_forever()
    with pytest.raises(RuntimeError, match="detach"):
        attached.stop()
    with pytest.raises(RuntimeError, match="another loop is running"):
        aio.attach(loop)


def test_bad_arguments_are_refused(loop, our_loop):
    with pytest.raises(TypeError, match="uv.Loop"):
        aio.attach(our_loop)
    with pytest.raises(TypeError, match="attach"):
        aio.detach(our_loop)
    with pytest.raises(RuntimeError, match="already has an asyncio loop"):
        aio.attach(our_loop.uv)
    loop.close()
    with pytest.raises(RuntimeError, match="closed"):
        aio.attach(loop)
    assert asyncio._get_running_loop() is None


@pytest.mark.parametrize("from_callback", [False, True])
def test_detaching_unwinds_the_tasks_and_leaves_the_host_as_it_was(loop, from_callback):
    async def numbers():
        try:
            yield
        finally:
            unwound.append("generator")

    async def wait():
        await anext(generator)
        try:
            await asyncio.sleep(1000)
        finally:
            await turns()
            unwound.append("task")

    hooks, unwound, timer = sys.get_asyncgen_hooks(), [], owned(uv.Timer(loop))
    attached = aio.attach(loop)
    generator = numbers()
    task = asyncio.create_task(wait())
    loop.run(uv.RunMode.NOWAIT)
    attached.call_soon(aio.detach, attached) if from_callback else aio.detach(attached)
    assert loop.run() is False
    assert unwound == ["task", "generator"] and task.cancelled() and attached.is_closed()
    assert asyncio._get_running_loop() is None and sys.get_asyncgen_hooks() == hooks
    assert not timer.closed and loop.exception_handler is None


def test_a_task_that_will_not_end_does_not_hold_the_host(loop, attached):
    async def stubborn():
        while True:
            try:
                await asyncio.sleep(0)
            except asyncio.CancelledError:
                pass

    attached.set_exception_handler(lambda *_: None)
    task = asyncio.create_task(stubborn())
    loop.run(uv.RunMode.NOWAIT)
    aio.detach(attached)
    assert attached.is_closed() and not task.done()


def test_closing_the_libuv_loop_closes_the_attached_one(loop, attached, pipe):
    attached.add_reader(pipe[0], int)
    loop.run(uv.RunMode.NOWAIT)
    loop.close()
    assert attached.is_closed() and asyncio._get_running_loop() is None


def test_many_rounds_leave_nothing_behind(loop):
    references = []
    for _ in range(50):
        attached = aio.attach(loop)
        asyncio.create_task(turns())
        loop.run()
        aio.detach(attached)
        references.append(weakref.ref(attached))
    del attached
    loop.run()
    gc.collect()
    assert not any(reference() for reference in references)


def test_a_handler_of_the_hosts_own_is_kept(loop):
    errors = []
    loop.exception_handler = errors.append
    aio.detach(aio.attach(loop))
    assert loop.exception_handler == errors.append
