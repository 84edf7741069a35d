"""The private parts of the standard library that the loop leans on are there in this Python."""

import asyncio
import socket
import ssl

import pytest

from pylibuv._internals import stdlib as _stdlib
from support.connections import tls_context


async def stock_objects():
    loop = asyncio.get_running_loop()
    server = await loop.create_server(asyncio.Protocol, "127.0.0.1")
    sock, context, reader = socket.socket(), tls_context(False), asyncio.StreamReader()
    server.close()
    sock.close()
    return {
        "loop": loop,
        "Unix loop": loop,
        "timer": loop.call_later(0, int),
        "task": asyncio.current_task(),
        "server": server,
        "socket": sock,
        "stream protocol": asyncio.StreamReaderProtocol(reader),
        "stream reader": reader,
        "TLS context": context,
        "TLS session": context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO()),
    }


@pytest.mark.parametrize("kind", _stdlib.RELIED_ON)
def test_the_names_exist(kind):
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        thing = runner.run(stock_objects())[kind]
        assert [name for name in _stdlib.RELIED_ON[kind].split() if not hasattr(thing, name)] == []


def test_the_loop_has_a_slot_for_all_that_asyncio_stores(our_loop):
    our_loop.run_until_complete(asyncio.to_thread(int))
    assert vars(our_loop) == {}


def test_a_socket_has_only_the_python_state_that_accept_gives_it():
    assert set(socket.socket.__slots__) == {"__weakref__", "_io_refs", "_closed"}


async def test_monitors_can_count_the_work(any_loop, pipe):
    ready, timers = len(any_loop._ready), len(any_loop._scheduled)
    handle = any_loop.call_soon(int)
    any_loop.call_later(9, int)
    any_loop.add_reader(pipe[0], int)
    assert (len(any_loop._ready), len(any_loop._scheduled)) == (ready + 1, timers + 1)
    assert list(any_loop._ready)[-1] is handle
    assert any_loop._selector.get_map()[pipe[0].fileno()].fileobj is pipe[0]
    any_loop.remove_reader(pipe[0])


async def test_a_stock_handle_can_be_queued(any_loop):
    got = any_loop.create_future()
    any_loop._add_callback(asyncio.Handle(got.set_result, ["ran"], any_loop))
    assert await got == "ran"
