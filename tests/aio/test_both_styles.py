"""Thin handles and the Node layer inside an asyncio program."""

import asyncio

import pytest

import pylibuv
from pylibuv import node, uv
from support.connections import turns


async def test_a_thin_handle_wakes_a_task(our_loop):
    fired = our_loop.create_future()
    timer = uv.Timer(our_loop.uv)
    timer.start(fired.set_result, 1)
    assert await fired is timer
    timer.close()


async def test_an_exception_of_a_thin_handle_goes_to_the_exception_handler(our_loop, reported):
    uv.Timer(our_loop.uv).close(lambda handle: 1 / 0)
    await turns()
    assert isinstance(reported.pop()["exception"], ZeroDivisionError)


async def test_a_turn_is_the_last_thing_in_the_check_phase(our_loop):
    def note(name):
        return lambda handle: (order.append(name), handle.close())

    order = []
    our_loop.call_soon(order.append, "call_soon")
    uv.Check(our_loop.uv).start(note("check"))
    uv.Prepare(our_loop.uv).start(note("prepare"))
    uv.Idle(our_loop.uv).start(note("idle"))
    uv.Idle(our_loop.uv).close(lambda handle: order.append("close"))
    uv.Timer(our_loop.uv).start(note("timer"), 0)
    await turns()
    assert order == ["close", "timer", "idle", "prepare", "check", "call_soon"]


async def test_ticks_and_microtasks_drain_after_each_callback(our_loop, reported):
    def first():
        node.set_immediate(order.append, "immediate")
        our_loop.call_soon(order.append, "next turn")
        node.queue_microtask(lambda: order.append("microtask"))
        node.next_tick(order.append, "tick")

    def failing():
        node.next_tick(order.append, "tick of a failed callback")
        raise ValueError

    order = []
    our_loop.call_soon(first)
    our_loop.call_soon(failing)
    our_loop.call_soon(order.append, "same turn")
    await turns()
    assert order == [
        "tick",
        "microtask",
        "tick of a failed callback",
        "same turn",
        "immediate",
        "next turn",
    ]
    assert isinstance(reported.pop()["exception"], ValueError)


async def test_a_task_awaits_a_promise(our_loop):
    assert await node.sleep(1).then(lambda _: "settled") == "settled"
    with pytest.raises(KeyError):
        await node.Promise.reject(KeyError())


async def test_a_promise_adopts_a_task(our_loop):
    task = asyncio.create_task(asyncio.sleep(0, "adopted"))
    assert await node.Promise.resolve(task).then(str.upper) == "ADOPTED"


async def test_an_exception_in_a_tick_goes_to_the_exception_handler(our_loop, reported):
    node.next_tick(int, "x")
    await turns()
    assert isinstance(reported.pop()["exception"], ValueError)


async def test_stopping_the_libuv_loop_does_not_stop_asyncio(our_loop):
    our_loop.uv.stop()
    assert await asyncio.sleep(0.001, "on") == "on"


def test_running_the_libuv_loop_runs_the_tasks(our_loop):
    task = our_loop.create_task(asyncio.sleep(0.001, "done"))
    assert our_loop.uv.run() is False
    assert task.result() == "done" and not our_loop.is_running()


def test_closing_the_libuv_loop_closes_asyncio(libuv):
    loop = pylibuv.Loop(libuv)
    loop.uv.close()
    assert loop.is_closed()
