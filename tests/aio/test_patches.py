"""A library replaces something of asyncio's, and no fast path passes it by."""

import asyncio
import contextlib
import functools
import socket
import sys
import threading
import time
from unittest import mock

import pytest

from pylibuv import aio, uv

OWNERS = {
    "instance": lambda loop: loop,
    "class": type,
    "base": lambda loop: asyncio.BaseEventLoop,
}


@contextlib.contextmanager
def spy(owner, name):
    """Wraps the attribute as profilers do, and gives the list of its calls."""
    calls, original = [], getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args, **options):
        calls.append(args)
        return original(*args, **options)

    with mock.patch.object(owner, name, wrapper):
        yield calls


async def everyday_work():
    loop = asyncio.get_running_loop()
    order = []
    for delay in 0.003, 0.001:
        loop.call_at(loop.time() + delay, order.append, delay)
    loop.call_later(0, order.append, "cancelled").cancel()
    await asyncio.create_task(asyncio.sleep(0.004))
    is_awaited = threading.Event()  # a job that ends sooner needs no call_soon_threadsafe
    job = loop.run_in_executor(None, is_awaited.wait)
    is_awaited.set()
    await job
    assert loop.is_running() and not loop.is_closed() and not loop.get_debug()
    await loop.getnameinfo((await loop.getaddrinfo("127.0.0.1", 1))[0][4], socket.NI_NUMERICHOST)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        transport, _ = await loop.create_connection(asyncio.Protocol, *listener.getsockname())
        transport.close()
    assert sorted(order) == [0.001, 0.003]


@pytest.mark.parametrize("owner", OWNERS)
@pytest.mark.parametrize(
    "name",
    """call_soon call_soon_threadsafe call_later call_at create_task create_future time get_debug
    is_running is_closed run_in_executor getaddrinfo getnameinfo create_connection""".split(),
)
async def test_a_wrapper_is_heard_from_the_moment_it_is_set(any_loop, owner, name):
    with spy(OWNERS[owner](any_loop), name) as calls:
        await everyday_work()
    heard = len(calls)
    await everyday_work()
    assert len(calls) == heard > 0


@pytest.mark.parametrize("owner", OWNERS)
async def test_call_later_goes_through_a_replaced_call_at(any_loop, owner):
    with spy(OWNERS[owner](any_loop), "call_at") as calls:
        timer = any_loop.call_later(60, int)
    assert calls[0][-2:] == (timer.when(), int)
    timer.cancel()
    await asyncio.sleep(0)
    assert all(each.cancelled() for each in any_loop._scheduled if each.when() == timer.when())


@pytest.mark.parametrize("owner", OWNERS)
async def test_transports_schedule_through_a_replaced_call_soon(any_loop, owner):
    ours, theirs = socket.socketpair()
    with theirs:
        transport, _ = await any_loop.create_connection(asyncio.Protocol, sock=ours)
        with spy(OWNERS[owner](any_loop), "call_soon") as calls:
            transport.close()
    assert calls


@pytest.mark.parametrize("kind", [asyncio.Handle, asyncio.TimerHandle])
async def test_a_wrapper_of_run_sees_the_rest_of_the_turn(any_loop, kind):
    with contextlib.ExitStack() as patches:
        heard, when = [], any_loop.time()
        any_loop.call_at(when - 1, lambda: heard.append(patches.enter_context(spy(kind, "_run"))))
        timer = any_loop.call_at(when, int)
        await asyncio.sleep(0.001)
    assert any(args[0] is timer for args in heard[0])


@pytest.mark.parametrize("offset", [-1e4, 1e9])
def test_timers_follow_a_replaced_monotonic_and_then_the_real_one(any_loop, offset):
    async def main():
        for _ in range(100):  # so that polls are shared
            await asyncio.sleep(0)
        now, fired = [time.monotonic() + offset], []
        with mock.patch("time.monotonic", lambda: now[0]):
            any_loop.call_later(10, fired.append, "timer")
            for jump in 9, 2:
                fired.append(any_loop.time() == now[0])
                now[0] += jump
                for _ in range(3):
                    await asyncio.sleep(0)
        return await asyncio.sleep(0.001, fired)

    assert any_loop.run_until_complete(main()) == [True, True, "timer"]


@contextlib.contextmanager
def skipping_waits(loop):
    """A virtual clock as looptime and aiotools make one."""
    now, select = [loop.time()], loop._selector.select

    def skip(timeout):
        ready = select(None if timeout is None else 0)
        now[0] += 0 if ready else timeout or 0
        return ready

    with (
        mock.patch.object(loop._selector, "select", skip),
        mock.patch.object(loop, "time", lambda: now[0]),
    ):
        yield


@pytest.mark.parametrize("when", ["before", "during"])
def test_a_replaced_select_makes_the_waits(any_loop, when):
    async def main():
        with skipping_waits(any_loop) if when == "during" else contextlib.nullcontext():
            began = any_loop.time()
            ours, theirs = socket.socketpair()
            with ours, theirs:
                ours.setblocking(False)
                any_loop.call_later(3600, theirs.send, b"x")
                assert await asyncio.wait_for(any_loop.sock_recv(ours, 1), 7200) == b"x"
            await asyncio.to_thread(time.sleep, 0.01)
            return any_loop.time() - began

    with skipping_waits(any_loop) if when == "before" else contextlib.nullcontext():
        assert any_loop.run_until_complete(main()) == pytest.approx(3600)
    assert any_loop.run_until_complete(asyncio.sleep(0.001, "real")) == "real"


async def test_a_wrapped_select_really_waits_and_is_woken(any_loop):
    with spy(any_loop._selector, "select") as calls:
        await asyncio.sleep(0.02)
        woken = any_loop.create_future()
        threading.Timer(0.02, any_loop.call_soon_threadsafe, [woken.set_result, 1]).start()
        assert await woken == 1
    assert 0 < len(calls) < 30


def test_an_attached_loop_refuses_a_select_of_another(loop):
    attached = aio.attach(loop)
    try:
        with pytest.raises(RuntimeError, match="host polls"):
            attached._selector.select = list
    finally:
        aio.detach(attached)
        loop.run(uv.RunMode.NOWAIT)


def test_a_profiler_hears_of_a_call_on_each_side_of_a_wait(our_loop):
    our_loop.uv.use_virtual_time()  # so that only the wait takes time
    events = []
    sys.setprofile(lambda frame, event, _: events.append((our_loop.time(), frame.f_code.co_name)))
    try:
        our_loop.run_until_complete(asyncio.sleep(0.2))
    finally:
        sys.setprofile(None)
    before, after = max(zip(events, events[1:], strict=False), key=lambda e: e[1][0] - e[0][0])
    assert before[1] == after[1] == "_mark_for_profiler"
