"""EventEmitter."""

import pytest

from pylibuv import node


def test_listeners_run_in_order_and_emit_says_whether_there_were_any():
    seen = []
    emitter = node.EventEmitter()
    assert emitter.emit("x") is False
    assert emitter.on("x", lambda *args: seen.append(args)) is emitter
    emitter.prepend_listener("x", lambda *_: seen.append("first"))
    assert emitter.emit("x", 1, 2) is True
    assert seen == ["first", (1, 2)]


def test_off_removes_the_last_equal_listener_only():
    seen = []
    emitter = node.EventEmitter().on("x", seen.append).on("x", id).once("x", seen.append)
    emitter.off("x", seen.append).off("x", print).off("y", print)
    assert emitter.listeners("x") == [seen.append, id]


def test_once_runs_once_even_if_an_earlier_listener_emits_again():
    seen = []
    emitter = node.EventEmitter()
    emitter.once("x", lambda _: emitter.emit("x", "inner")).once("x", seen.append)
    emitter.emit("x", "outer")
    assert (seen, emitter.listener_count("x")) == (["inner"], 0)


def test_remove_all_listeners():
    emitter = node.EventEmitter().on("x", id).on("y", id).remove_all_listeners("x")
    assert (emitter.listener_count("x"), emitter.listener_count("y")) == (0, 1)
    assert emitter.remove_all_listeners().listener_count("y") == 0


def test_an_error_with_no_listener_is_raised():
    with pytest.raises(KeyError):
        node.EventEmitter().emit("error", KeyError())
    with pytest.raises(RuntimeError, match="text"):
        node.EventEmitter().emit("error", "text")


def test_a_listener_must_be_callable():
    with pytest.raises(TypeError, match="must be callable"):
        node.EventEmitter().on("x", None)


def test_a_subclass_need_not_call_init():
    class Door(node.EventEmitter):
        def __init__(self):
            pass

    assert Door().on("open", int).emit("open")
    assert not Door().emit("open")
