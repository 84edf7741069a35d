import errno
import socket

import pytest

from pylibuv import uv
from support.child import output_of
from support.handles import owned
from support.streams import LOOPBACK, recorder, run_until


def bound(loop, address=LOOPBACK, **options):
    udp = owned(uv.UDP(loop))
    udp.bind(address, **options)
    return udp


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_datagrams_keep_their_bounds_and_name_their_sender(loop, host):
    sender, receiver, got, errors = bound(loop, (host, 0)), bound(loop, (host, 0)), [], []
    target = receiver.getsockname()
    assert sender.try_send(b"now", target)
    sender.send([b"two ", bytearray(b"parts")], target, recorder(errors))
    sender.send(b"", target)
    sender.send(bytes(60_000), target)
    assert (sender.send_queue_count, sender.send_queue_size) == (3, 60_009)
    assert not sender.try_send(b"behind the queue", target)
    receiver.recv_start(recorder(got))
    run_until(loop, lambda: len(got) == 4)
    expected = [b"now", b"two parts", b"", bytes(60_000)]
    assert got == [(data, sender.getsockname(), None) for data in expected]
    assert (errors, sender.send_queue_count) == ([None], 0)


def test_a_connected_socket_takes_no_address_until_it_is_disconnected(loop):
    sender, receiver, got = bound(loop), bound(loop), []
    with pytest.raises(OSError, match="address required"):
        sender.send(b"x")
    sender.connect(receiver.getsockname())
    assert sender.getpeername() == receiver.getsockname()
    with pytest.raises(OSError, match="already connected"):
        sender.send(b"x", receiver.getsockname())
    sender.send(b"hello")
    receiver.recv_start(recorder(got))
    run_until(loop, lambda: got)
    assert got[0][0] == b"hello"
    sender.connect(None)
    with pytest.raises(OSError, match="not connected"):
        sender.getpeername()


def test_errors_reach_the_callbacks(loop):
    sender, gone, log = bound(loop), bound(loop), []
    sender.connect(gone.getsockname())
    gone.close()
    sender.send(bytes(70_000), callback=lambda udp, error: log.append(error.errno))
    sender.send(b"x")
    sender.recv_start(lambda udp, data, address, error: log.append((data, address, error.errno)))
    run_until(loop, lambda: len(log) == 2)
    assert log == [errno.EMSGSIZE, (b"", None, errno.ECONNREFUSED)]


@pytest.mark.parametrize("end", [uv.UDP.stop, uv.UDP.close])
def test_stopping_or_closing_in_the_callback_ends_the_batch(loop, end):
    receiver, got = bound(loop), []
    for data in b"1", b"2":
        assert receiver.try_send(data, receiver.getsockname())
    receiver.recv_start(pytest.fail)
    receiver.recv_start(lambda udp, data, address, error: (got.append(data), end(udp)))
    assert not loop.run()
    assert got == [b"1"]


def test_options_reach_the_socket(loop):
    with socket.socket(type=socket.SOCK_DGRAM) as same:
        udp = owned(uv.UDP(loop))
        udp.open(same)
        udp.set_ttl(7)
        udp.set_multicast_ttl(0)
        udp.set_multicast_loop(False)
        udp.set_multicast_interface("127.0.0.1")
        udp.set_broadcast(True)
        options = socket.IP_TTL, socket.IP_MULTICAST_TTL, socket.IP_MULTICAST_LOOP
        assert [same.getsockopt(socket.IPPROTO_IP, option) for option in options] == [7, 0, 0]
        assert same.getsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, 4) == b"\x7f\0\0\1"
        assert same.getsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST)
    with pytest.raises(ValueError, match="ttl"):
        udp.set_ttl(0)


@pytest.mark.parametrize("source", [None, "127.0.0.1"])
def test_a_group_on_the_loopback_interface_can_be_left_only_once(loop, source):
    udp = bound(loop)
    udp.set_membership("239.255.0.1", "127.0.0.1", source=source)
    udp.set_membership("239.255.0.1", "127.0.0.1", source=source, join=False)
    with pytest.raises(OSError):
        udp.set_membership("239.255.0.1", "127.0.0.1", source=source, join=False)
    with pytest.raises(OSError, match="invalid argument"):
        udp.set_membership("no address")


def test_a_port_is_shared_only_on_request(loop):
    first = bound(loop, reuseaddr=True)
    with pytest.raises(OSError, match="in use"):
        bound(loop, first.getsockname())
    bound(loop, first.getsockname(), reuseaddr=True)
    if loop.libuv_version < (1, 49):
        with pytest.raises(NotImplementedError, match=r"libuv 1\.49"):
            bound(loop, reuseport=True)
    else:
        bound(loop, bound(loop, reuseport=True).getsockname(), reuseport=True)


def test_the_socket_never_takes_a_free_standard_descriptor(libuv):
    source = """
        import os, socket, sys
        from pylibuv import uv
        loop = uv.Loop(sys.argv[1])
        os.close(0)
        uv.UDP(loop, socket.AF_INET)
        (first := uv.UDP(loop)).bind(("127.0.0.1", 0))
        uv.UDP(loop).connect(first.getsockname())
        uv.UDP(loop).send(b"x", first.getsockname())
        uv.UDP(loop).try_send(b"x", first.getsockname())
        uv.UDP(loop).recv_start(print)
        print(uv.guess_handle(0))
        loop.walk(uv.UDP.close)
        loop.close()
    """
    assert output_of(source, libuv) == ["None"]
