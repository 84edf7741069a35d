"""A callback switches to an older greenlet, whose stack then covers libuv's."""

import textwrap

import pytest

from support.child import output_of

pytestmark = pytest.mark.live

PRELUDE = """
import socket, sys, greenlet
from pylibuv import node, uv

def nested(depth, function):
    return list(map(lambda _: nested(depth - 1, function), [0])) if depth else function()

def serve():
    while True:
        function, depth = worker.parent.switch()
        nested(depth, function)

worker = greenlet.greenlet(serve)
worker.switch()

def elsewhere(function):
    worker.switch(function, int(sys.argv[1]))
"""


@pytest.fixture(params=["0", "200"], ids=["shallow", "deep"])
def printed_by(request, libuv, monkeypatch):
    monkeypatch.setenv("PYLIBUV_LIBUV", libuv)
    return lambda source: output_of(PRELUDE + textwrap.dedent(source), request.param, timeout=20)


def test_a_node_socket_is_destroyed(printed_by):
    source = """
        def main():
            def greet(peer):
                peer.on("error", id).resume()
                peer.end("hi")
            def connect():
                client = node.net.connect(server.address()[1], "127.0.0.1")
                client.on("data", lambda data: elsewhere(client.destroy))
                client.on("close", lambda had_error: server.close(lambda *_: print("closed")))
            server = node.net.create_server(greet)
            server.listen(0, "127.0.0.1", connect)
        node.run(main)
    """
    assert printed_by(source) == ["closed"]


@pytest.mark.parametrize("ending", ["stop", "close"])
@pytest.mark.parametrize(
    "start",
    [
        "uv.Timer(loop).start(first, 0, 1)",
        "uv.Idle(loop).start(first)",
        "uv.Prepare(loop).start(first)",
        "uv.Poll(loop, ours).start(uv.WRITABLE, first)",
    ],
)
def test_handles_that_are_due_too_are_never_called_once_ended(printed_by, start, ending):
    source = f"""
        def end_all():
            for handle in handles:
                handle.{ending}()
            print([handle.active for handle in handles])
        def first(handle, *details):
            elsewhere(end_all)
        ours, theirs = socket.socketpair()
        with uv.Loop() as loop:
            handles = []
            for _ in range(3):
                {start}
            loop.walk(handles.append)
            loop.run()
            loop.walk(uv.Handle.close)
    """
    assert printed_by(source) == ["[False, False, False]"]


def test_changes_keep_their_order_across_greenlets(printed_by):
    source = """
        def first(timer):
            elsewhere(lambda: second.start(lambda timer: print("stopped"), 0))
            print(second.active)
            second.stop()
            elsewhere(lambda: third.start(lambda timer: print("restarted"), 1))
        with uv.Loop() as loop:
            uv.Timer(loop).start(first, 0)
            second, third = uv.Timer(loop), uv.Timer(loop)
            second.start(print, 0)
            third.start(print, 0)
            loop.run()
            loop.walk(uv.Handle.close)
    """
    assert printed_by(source) == ["True", "restarted"]


def test_an_immediate_that_follows_a_cleared_one_runs(printed_by):
    source = """
        def schedule():
            node.clear_immediate(node.set_immediate(print, "cleared"))
            node.set_immediate(print, "kept")
        node.run(lambda: node.set_timeout(elsewhere, 1, schedule))
    """
    assert printed_by(source) == ["kept"]


def test_a_timer_s_settings_take_effect_in_their_order(printed_by):
    source = """
        def change():
            other.start(lambda timer: print("once"), 1000, 1)
            print(other.repeat)
            other.again()
            other.repeat = 0
        with uv.Loop() as loop:
            other = uv.Timer(loop)
            uv.Timer(loop).start(lambda timer: elsewhere(change), 0)
            loop.run()
            loop.walk(uv.Handle.close)
    """
    assert printed_by(source) == ["1", "once"]


def test_a_new_server_keeps_the_name_of_a_closed_one(printed_by, tmp_path):
    source = f"""
        import os
        path = {str(tmp_path / "s")!r}
        def replace():
            old.close()
            new.bind(path)
        with uv.Loop() as loop:
            old, new = uv.Pipe(loop), uv.Pipe(loop)
            old.bind(path)
            uv.Timer(loop).start(lambda timer: elsewhere(replace), 0)
            loop.run()
            print(os.path.exists(path))
            loop.walk(uv.Handle.close)
    """
    assert printed_by(source) == ["True"]


def test_a_child_is_started_from_the_poll_phase(printed_by):
    source = """
        def spawn():
            uv.Process(loop, ["true"], lambda process, status, signal: print(status))
        def writable(poll, events, error):
            poll.stop()
            elsewhere(spawn)
        ours, theirs = socket.socketpair()
        with uv.Loop() as loop:
            uv.Poll(loop, ours).start(uv.WRITABLE, writable)
            loop.run()
            loop.walk(uv.Handle.close)
    """
    assert printed_by(source) == ["0"]
