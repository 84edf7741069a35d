import asyncio
import socket
import time

import pytest

import pylibuv
from pylibuv import node, uv
from support.connections import connect, turns
from support.handles import close_owned, owned

TURNS = 3000


@pytest.fixture
def counted_loop(reported):
    """libuv counts its polls from 1.45 on."""
    with asyncio.Runner(loop_factory=lambda: pylibuv.Loop("1.50"), debug=False) as runner:
        yield runner.get_loop()
        close_owned(runner.get_loop().uv)


def polls_in_a_busy_spell(loop, each_turn=int, prepare=int):
    def step(left):
        each_turn()
        loop.call_soon(step, left - 1) if left else loop.stop()

    before = loop.uv.metrics_info().loop_count
    loop.call_soon(prepare)
    loop.call_soon(step, TURNS)
    loop.run_forever()
    return loop.uv.metrics_info().loop_count - before


def test_turns_share_polls_while_those_find_nothing(counted_loop):
    assert polls_in_a_busy_spell(counted_loop) < TURNS


def test_a_share_ends_after_fifty_microseconds(counted_loop):
    def linger():
        end = time.monotonic() + 51e-6
        while time.monotonic() < end:
            pass

    assert polls_in_a_busy_spell(counted_loop, linger) >= TURNS


@pytest.mark.parametrize(
    "reason",
    [
        lambda loop: setattr(loop, "poll_sharing", False),
        lambda loop: loop.set_debug(True),
        lambda loop: loop.uv.pointer,
        lambda loop: node.set_timeout(int, 1_000_000),
        lambda loop: owned(uv.Timer(loop.uv)).start(id, 1_000_000),
    ],
    ids=["switch", "debug", "C code", "Node timer", "uv handle"],
)
def test_no_poll_is_shared_when_there_is_a_reason(counted_loop, reason):
    assert polls_in_a_busy_spell(counted_loop, prepare=lambda: reason(counted_loop)) >= TURNS


def test_no_poll_is_shared_after_a_write(counted_loop):
    transport, _, peer = counted_loop.run_until_complete(connect())
    with peer:
        assert polls_in_a_busy_spell(counted_loop, lambda: transport.write(b"x")) >= TURNS
    transport.abort()


def test_no_poll_is_shared_while_polls_find_something(counted_loop, pipe):
    counted_loop.add_writer(pipe[1], int)
    assert polls_in_a_busy_spell(counted_loop) >= TURNS
    counted_loop.remove_writer(pipe[1])


@pytest.mark.parametrize("value, sharing", [("0", False), ("1", True), ("", True)])
def test_the_environment_sets_the_switch(monkeypatch, value, sharing):
    monkeypatch.setenv("PYLIBUV_POLL_SHARING", value)
    loop = pylibuv.new_event_loop()
    assert loop.poll_sharing is sharing
    loop.close()


async def by_socket(loop, ours):
    await loop.sock_sendall(ours, b"x")


async def by_transport(loop, ours):
    transport, _ = await loop.create_connection(asyncio.Protocol, sock=ours.dup())
    await turns(200)
    transport.write(b"x")
    loop.call_later(0.001, transport.close)


async def by_pipe(loop, ours):
    transport, _ = await loop.connect_write_pipe(asyncio.Protocol, ours.dup())
    await turns(200)
    transport.write(b"x")
    loop.call_later(0.001, transport.close)


@pytest.mark.parametrize("write", [by_socket, by_transport, by_pipe])
async def test_what_the_loop_wrote_is_seen_in_the_next_turn(any_loop, write):
    seen = []
    ours, peer = socket.socketpair()
    with ours, peer:
        any_loop.add_reader(peer, lambda: seen.append(peer.recv(1)))
        await turns(200)
        await write(any_loop, ours)
        await turns(2)
        assert seen == [b"x"]
        any_loop.remove_reader(peer)
        await asyncio.sleep(0.002)
        await turns()


async def test_a_busy_loop_still_runs_timers_and_readers(any_loop, pipe):
    seen = set()
    any_loop.add_reader(pipe[0], seen.add, "reader")
    any_loop.call_later(0.002, lambda: seen.add("timer") or pipe[1].write(b"x"))
    while len(seen) < 2:
        await asyncio.sleep(0)
    assert any_loop.remove_reader(pipe[0])
