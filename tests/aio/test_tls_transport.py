import asyncio
import gc
import os
import ssl
import weakref

import pytest

from support.connections import Recorder, connect_tls, tcp_pair, tls_context, turns, until


async def close(client, server):
    client.transport.close()
    assert await asyncio.gather(client.lost, server.lost) == [None, None]


async def test_writes_of_every_kind_and_size_arrive_in_order(any_loop):
    client, server = await connect_tls()
    sent = bytearray()
    for size in 1, 16383, 16384, 16385, 0, 3_000_000, 5:
        for kind in bytes, bytearray, memoryview:
            chunk = os.urandom(size)
            client.transport.write(kind(chunk))
            client.transport.writelines([b"<", b">"])
            sent += chunk + b"<>"
        await turns(2)
    await until(lambda: len(server.data) == len(sent))
    assert server.data == sent
    await close(client, server)
    assert server.calls == ["made", "eof", "lost"]


async def test_a_record_that_comes_byte_by_byte_is_delivered_once(any_loop):
    async def relay(source, target):
        while byte := await any_loop.sock_recv(source, 1):
            await any_loop.sock_sendall(target, byte)
            await asyncio.sleep(0)

    (ours, left), (right, peer) = tcp_pair(), tcp_pair()
    with left, right:
        relays = asyncio.gather(relay(left, right), relay(right, left))
        (_, client), (_, server) = await asyncio.gather(
            any_loop.create_connection(
                Recorder, sock=ours, ssl=tls_context(False), server_hostname=""
            ),
            any_loop.connect_accepted_socket(Recorder, peer, ssl=tls_context(True)),
        )
        client.transport.write(b"slowly")
        await until(lambda: server.data)
        assert server.data == b"slowly"
        await close(client, server)
        await relays


async def test_flow_control_works_in_both_directions(any_loop):
    client, server = await connect_tls()
    server.transport.pause_reading()
    sent = 0
    while "pause" not in client.calls:
        client.transport.write(bytes(100_000))
        sent += 100_000
        await asyncio.sleep(0)
    assert not server.data and server.transport.get_read_buffer_size() < 1 << 20
    server.transport.resume_reading()
    await until(lambda: len(server.data) == sent)
    assert client.calls == ["made", "pause", "resume"]
    await close(client, server)


async def test_a_buffered_protocol_gets_everything(any_loop):
    class Buffered(Recorder, asyncio.BufferedProtocol):
        buffer = memoryview(bytearray(1000))

        def get_buffer(self, hint):
            return self.buffer

        def buffer_updated(self, count):
            self.data += self.buffer[:count]

    client, server = await connect_tls(server=Buffered)
    data = os.urandom(50_000)
    client.transport.write(data)
    await until(lambda: len(server.data) == len(data))
    assert server.data == data
    await close(client, server)


async def test_a_corrupt_record_ends_the_connection(any_loop):
    client, server = await connect_tls()
    os.write(
        client.transport.get_extra_info("socket").fileno(), b"\x17\x03\x03\x00\x20" + bytes(32)
    )
    assert isinstance(await server.lost, ssl.SSLError)
    await client.lost


async def test_a_failing_protocol_loses_its_connection(any_loop, reported):
    client, server = await connect_tls()
    server.data_received = lambda data: 1 / 0
    client.transport.write(b"x")
    await asyncio.gather(client.lost, server.lost)
    assert reported.pop()["message"] == "Fatal error on SSL protocol"


async def test_text_is_refused_and_a_late_write_is_ignored(any_loop):
    client, server = await connect_tls()
    with pytest.raises(TypeError, match="bytes-like"):
        client.transport.write("text")
    await close(client, server)
    client.transport.write(b"late")


async def test_start_tls_upgrades_a_connection_twice(any_loop):
    ours, peer = tcp_pair()
    _, client = await any_loop.create_connection(Recorder, sock=ours)
    _, server = await any_loop.connect_accepted_socket(Recorder, peer)
    for layer in b"1", b"2":
        client.transport, server.transport = await asyncio.gather(
            any_loop.start_tls(client.transport, client, tls_context(False)),
            any_loop.start_tls(server.transport, server, tls_context(True), server_side=True),
        )
        client.transport.write(layer)
        await until(lambda: server.data.endswith(layer))  # noqa: B023
    assert server.data == b"12" and client.transport.get_extra_info("cipher")
    client.transport.close()
    await asyncio.gather(client.lost, server.lost)


async def test_a_closed_connection_is_freed_without_the_collector(our_loop):
    gc.disable()
    try:
        client, server = await connect_tls()
        reference = weakref.ref(client.transport.get_extra_info("ssl_object"))
        await close(client, server)
        del client, server
        await turns()
        assert reference() is None
    finally:
        gc.enable()


async def test_a_closed_transport_that_is_kept_lets_go_of_its_session(our_loop):
    client, server = await connect_tls()
    stream = weakref.ref(client.transport._ssl_protocol._transport)
    await close(client, server)
    client.transport.close()
    await turns()
    gc.collect()
    assert stream() is None
