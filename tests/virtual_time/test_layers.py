"""Virtual time on each layer. A test that really waited its hours would meet the time limit."""

import asyncio
import concurrent.futures
import functools
import math
import os
import socket
import sys
import threading
import time

import pytest

import pylibuv
from pylibuv import aio, node, uv
from pylibuv.testing import VirtualTimeLoop
from support.handles import owned

HOUR = 3600


@pytest.fixture
def run(libuv):
    def run(main, **options):
        factory = functools.partial(VirtualTimeLoop, libuv, **options)
        with asyncio.Runner(loop_factory=factory) as runner:
            return runner.run(main(runner.get_loop()))

    return run


def test_thin_timers_fire_in_order_at_their_very_times(loop):
    clock, fired = loop.use_virtual_time(), []
    began = loop.now()
    for delay in HOUR * 1000, 25, 24:
        owned(uv.Timer(loop)).start(
            lambda _: fired.append((loop.now(), uv.hrtime() // 10**6)), delay
        )
    time.sleep(0.03)
    loop.run()
    assert fired == [(began + delay,) * 2 for delay in (24, 25, HOUR * 1000)]
    assert clock.elapsed == HOUR and loop.virtual_clock is clock is loop.use_virtual_time()


def test_node_timers_do_not_race_with_slow_callbacks(loop):
    order = []

    async def main():
        node.set_timeout(order.append, 25, "25")
        await node.sleep(10)
        time.sleep(0.03)
        await node.sleep(10)
        order.append("10 + 10")
        await node.sleep(HOUR * 1000)

    node.run(main, loop=loop, virtual_time=True)
    assert (order, loop.virtual_clock.elapsed) == (["10 + 10", "25"], HOUR + 0.02)


def test_timers_that_were_set_before_node_run_jump_too():
    fired = []
    node.set_timeout(fired.append, HOUR * 1000, "early")
    node.run(virtual_time=True)
    assert fired == ["early"]


def test_the_three_layers_share_the_clock(run):
    async def main(loop):
        order = []
        uv.Timer(loop.uv).start(lambda timer: (order.append(loop.time()), timer.close()), 3000)
        node.set_timeout(lambda: order.append(loop.time()), 2000)
        loop.call_later(1, lambda: order.append(loop.time()))
        await asyncio.sleep(HOUR)
        return [*order, loop.time()]

    assert run(main) == [1, 2, 3, HOUR]


@pytest.mark.parametrize("delay", [0.1, 0.0003, 1 / 3, 1e6 / 7])
def test_each_sleep_ends_at_exactly_its_time(run, delay):
    async def main(loop):
        for _ in range(200):
            due = loop.time() + delay
            await asyncio.sleep(delay)
            assert due <= loop.time() <= due + 1e-7

    run(main)


def test_timers_within_a_millisecond_wait_for_what_is_ready(run):
    async def main(loop):
        order = []
        loop.call_later(0.0007, order.append, "last")
        for _ in range(2):
            await asyncio.sleep(0.0002)
            order.append(loop.time())
        await asyncio.sleep(1)
        return order

    assert run(main) == [0.0002, 0.0004, "last"]


def test_real_io_comes_before_a_time_out(run):
    async def answer_late(reader, writer):
        await asyncio.sleep(HOUR)
        writer.write(await reader.readline() * 100_000)
        writer.close()

    async def main(loop):
        async with await asyncio.start_server(answer_late, "127.0.0.1") as server:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            writer.write(b"hi\n")
            size = len(await asyncio.wait_for(reader.read(), 2 * HOUR))
            writer.close()
        return size, loop.time()

    assert run(main) == (300_000, HOUR)


def settles(start):
    future = asyncio.get_running_loop().create_future()
    start(lambda *result: future.set_result(result))
    return future


async def child(loop):
    await (await asyncio.create_subprocess_exec("sleep", "0.05")).wait()


async def thin_child(loop):
    process, *_ = await settles(lambda done: uv.Process(loop.uv, ["sleep", "0.05"], done))
    process.close()


REAL_WORK = {
    "executor": lambda loop: asyncio.to_thread(time.sleep, 0.05),
    "lookup": lambda loop: loop.getaddrinfo("localhost", 1),
    "pool": lambda loop: settles(
        lambda done: uv.queue_work(loop.uv, lambda: time.sleep(0.05), done)
    ),
    "child": child,
    "thin child": thin_child,
}


@pytest.mark.parametrize("work", REAL_WORK)
def test_time_does_not_jump_past_real_work(run, work):
    async def main(loop):
        await asyncio.wait_for(REAL_WORK[work](loop), HOUR)
        assert loop.time() < 60
        await asyncio.sleep(HOUR)

    run(main)


def test_a_stuck_job_still_times_out(run):
    async def main(loop):
        release = threading.Event()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(asyncio.to_thread(release.wait), 0.05)
        release.set()
        return loop.time()

    assert run(main) == 0.05


def test_a_write_that_waits_for_a_sleeping_reader_does_not_hold_the_clock(loop):
    clock = loop.use_virtual_time()
    ours, theirs = socket.socketpair()
    with ours, theirs:
        pipe = uv.Pipe(loop)
        pipe.open(ours.fileno())
        pipe.write(bytes(10**7), lambda *_: None)
        owned(uv.Timer(loop)).start(lambda _: pipe.close(), HOUR * 1000)
        loop.run()
    assert clock.elapsed == HOUR


def test_a_threshold_leaves_time_for_another_thread(run):
    async def main(loop):
        with concurrent.futures.ThreadPoolExecutor() as executor:
            job = asyncio.wrap_future(executor.submit(time.sleep, 0.02))
            await asyncio.wait_for(job, HOUR)
        return loop.time()

    assert run(main, autojump_threshold=60) == 0


def test_by_hand_nothing_else_moves_the_clock(run):
    async def main(loop):
        fired = []
        for delay in 0.0005, 0.002, 10:
            loop.call_later(delay, fired.append, delay)
        await asyncio.to_thread(time.sleep, 0.02)
        seen = []
        for seconds in 0, 0.0005, 9, 1:
            loop.advance(seconds)
            for _ in range(2):
                await asyncio.sleep(0)
            seen.append((loop.time(), len(fired)))
        loop.clock.autojump_threshold = 0
        await asyncio.sleep(HOUR)
        return seen

    expected = [(0, 0), (0.0005, 1), (9.0005, 2), (10.0005, 3)]
    assert run(main, autojump_threshold=math.inf) == expected


def test_a_program_that_spins_until_a_time_gets_there(run):
    async def main(loop):
        sleeper = asyncio.create_task(asyncio.sleep(0.01))
        while not sleeper.done():
            await asyncio.sleep(0)
        while loop.time() < 0.05:
            pass

    run(main)


def test_a_loop_that_is_only_stepped_gets_there(loop):
    loop.use_virtual_time()
    uv.Timer(loop).start(lambda timer: timer.close(), 20)
    for _ in range(3):
        loop.run(uv.RunMode.NOWAIT)
        time.sleep(0.02)
    assert not loop.alive


@pytest.mark.parametrize("delay", [math.inf, 1e18])
def test_a_sleep_for_ever_is_not_jumped_to(run, delay):
    async def main(loop):
        sleeper, woken = asyncio.create_task(asyncio.sleep(delay)), loop.create_future()
        threading.Timer(0.05, loop.call_soon_threadsafe, [woken.set_result, None]).start()
        await woken
        return sleeper.done(), loop.time()

    assert run(main) == (False, 0)


def test_other_loops_keep_real_time_even_inside_a_callback(run, libuv):
    def real_wait():
        began = time.monotonic()
        with uv.Loop(libuv) as other:
            assert abs(other.now() / 1000 - time.monotonic()) < 60
            uv.Timer(other).start(lambda timer: timer.close(), 30)
            other.run()
        return time.monotonic() - began

    async def main(loop):
        await asyncio.sleep(HOUR)
        return real_wait(), await asyncio.to_thread(real_wait)

    assert min(run(main)) > 0.025


def test_a_loop_that_exists_can_switch_and_time_does_not_go_back(libuv):
    with asyncio.Runner(loop_factory=lambda: pylibuv.Loop(libuv)) as runner:
        loop = runner.get_loop()
        began = loop.time()
        loop.uv.use_virtual_time()
        runner.run(asyncio.sleep(HOUR))
        assert HOUR <= loop.time() - began < HOUR + 60


def test_an_attached_loop_follows(loop):
    loop.use_virtual_time()
    attached = aio.attach(loop)
    task = attached.create_task(asyncio.sleep(HOUR))
    loop.run()
    assert task.done() and attached.time() == HOUR
    aio.detach(attached)


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_forked_child_goes_on_in_virtual_time(libuv):
    loop = VirtualTimeLoop(libuv)
    loop.run_until_complete(asyncio.sleep(HOUR))
    if (pid := os.fork()) == 0:
        try:
            loop.run_until_complete(asyncio.sleep(HOUR))
        finally:
            os._exit(loop.time() != 2 * HOUR)
    loop.close()
    assert os.waitpid(pid, 0)[1] == 0


def test_bad_input(loop):
    def too_late(timer):
        with pytest.raises(RuntimeError, match="while the loop is running"):
            loop.use_virtual_time()

    owned(uv.Timer(loop)).start(too_late, 0)
    loop.run()
    clock = loop.use_virtual_time()
    for seconds in -1, math.nan:
        with pytest.raises(ValueError, match="advance"):
            clock.advance(seconds)
        with pytest.raises(ValueError, match="autojump_threshold"):
            VirtualTimeLoop(autojump_threshold=seconds)
    with pytest.raises(OverflowError):
        clock.advance(sys.float_info.max)
    with pytest.raises(TypeError):
        uv.VirtualClock()
    with pytest.raises(RuntimeError, match="gone"):
        uv.VirtualClock.__new__(uv.VirtualClock).advance(1)
    assert clock.elapsed == 0
