import asyncio
import contextlib
import gc
import logging
import os
import sys
import threading
import time
import warnings
import weakref

import pytest

import pylibuv
from support.child import output_of
from support.connections import connect, turns


def test_stop_lets_the_turn_finish_and_no_more(any_loop):
    ran = []
    any_loop.call_soon(any_loop.stop)
    any_loop.call_soon(ran.append, "same turn")
    any_loop.call_soon(any_loop.call_soon, ran.append, "next turn")
    any_loop.run_forever()
    assert ran == ["same turn"]
    any_loop.stop()
    any_loop.run_forever()
    assert ran == ["same turn", "next turn"]


def test_a_stop_before_the_run_still_polls_once(any_loop, pipe):
    ran = []
    any_loop.add_writer(pipe[1], ran.append, "writer")
    any_loop.stop()
    any_loop.run_forever()
    assert ran == ["writer"]
    any_loop.remove_writer(pipe[1])


@pytest.mark.parametrize("kind", [KeyboardInterrupt, SystemExit])
def test_an_exit_leaves_the_rest_of_the_turn_for_the_next_run(any_loop, kind):
    def leave():
        raise kind

    ran = []
    any_loop.call_soon(leave)
    any_loop.call_soon(ran.append, "later")
    with pytest.raises(kind):
        any_loop.run_forever()
    assert ran == [] and not any_loop.is_running()
    any_loop.run_until_complete(turns())
    assert ran == ["later"]


def test_a_caller_may_step_the_loop_a_turn_at_a_time(any_loop):
    ran = []
    any_loop.call_soon(ran.append, "first")
    any_loop.call_soon(any_loop.call_soon, ran.append, "second")
    any_loop._run_once()
    assert ran == ["first"]
    any_loop._run_once()
    assert ran == ["first", "second"]
    any_loop.call_later(0.01, ran.append, "timer")
    while len(ran) < 3:
        any_loop._run_once()


def test_a_subclass_that_wraps_the_turn_sees_each_one(new_loop):
    with contextlib.closing(new_loop()) as plain:

        class Counting(type(plain)):
            turns = 0

            def _run_once(self):
                self.turns += 1
                super()._run_once()

    with contextlib.closing(Counting()) as loop:
        loop.run_until_complete(turns(5))
        assert loop.turns == 7


async def test_a_turn_inside_a_turn_is_refused(our_loop):
    with pytest.raises(RuntimeError, match="already running"):
        our_loop._run_once()
    await turns()


async def test_a_running_loop_cannot_be_run_or_closed(any_loop):
    if sys.version_info[:3] == (3, 13, 0) and not isinstance(any_loop, pylibuv.Loop):
        pytest.skip("this release's own loop does not survive the refusal")
    with pytest.raises(RuntimeError, match="already running"):
        any_loop.run_forever()
    with pytest.raises(RuntimeError, match="running event loop"):
        any_loop.close()


def test_a_closed_loop_refuses_work_and_has_let_go_of_its_own(new_loop, pipe):
    loop, callback = new_loop(), lambda: None
    reference = weakref.ref(callback)
    loop.call_soon(callback)
    loop.call_later(1, callback)
    loop.add_reader(pipe[0], callback)
    del callback
    loop.close()
    loop.close()
    assert reference() is None and loop.remove_reader(pipe[0]) is False
    for call in (
        lambda: loop.call_soon(int),
        lambda: loop.call_soon_threadsafe(int),
        lambda: loop.call_later(0, int),
        lambda: loop.add_reader(pipe[0], int),
        loop.run_forever,
    ):
        with pytest.raises(RuntimeError, match="Event loop is closed"):
            call()


def test_a_closed_loop_leaves_no_descriptor_and_no_cycle(new_loop):
    async def work():
        transport, protocol, peer = await connect()
        peer.close()
        await protocol.lost

    gc.collect()
    before = sorted(os.listdir("/dev/fd"))
    gc.disable()
    try:
        loop = new_loop()
        loop.run_until_complete(work())
        loop.close()
        reference = weakref.ref(loop)
        del loop
        assert reference() is None
    finally:
        gc.enable()
    # The first loop on a libuv opens a pipe that the library keeps.
    assert len(os.listdir("/dev/fd")) <= len(before) + 2


def test_a_dropped_loop_is_collected_with_its_waiting_work(new_loop):
    loop = new_loop()
    loop.set_exception_handler(lambda *_: None)
    loop.create_task(asyncio.sleep(1000))
    loop.call_soon(loop.call_soon, id, loop)
    loop.stop()
    loop.run_forever()
    reference = weakref.ref(loop)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        del loop
        gc.collect()
    assert [str(warning.message)[:19] for warning in caught] == ["unclosed event loop"]
    caught.clear()  # the warning has the loop as its source
    gc.collect()
    assert reference() is None


def test_a_loop_moves_between_threads(any_loop):
    results = []
    for _ in range(3):
        timer = any_loop.create_task(asyncio.sleep(0.001, "done"))
        thread = threading.Thread(target=lambda: results.append(any_loop.run_until_complete(timer)))  # noqa: B023
        thread.start()
        thread.join()
    assert results == ["done"] * 3


def test_many_loops_run_in_many_threads(new_loop):
    async def work():
        transport, protocol, peer = await connect()
        with peer:
            peer.send(b"x")
        await asyncio.gather(protocol.lost, *[turns(50) for _ in range(20)])
        results.append(bytes(protocol.data))

    def run():
        for _ in range(5):
            with asyncio.Runner(loop_factory=new_loop) as runner:
                runner.run(work())

    results = []
    threads = [threading.Thread(target=run) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [b"x"] * 30


def test_a_thread_may_call_while_the_loop_closes(new_loop):
    def feed():
        try:
            while True:
                loop.call_soon_threadsafe(int)
                started.set()
        except RuntimeError as error:
            errors.append(str(error))

    errors = []
    for _ in range(5):
        loop, started = new_loop(), threading.Event()
        thread = threading.Thread(target=feed)
        thread.start()
        started.wait()
        loop.close()
        thread.join()
    assert errors == ["Event loop is closed"] * 5


async def test_debug_mode_checks_threads_and_callbacks(any_loop):
    any_loop.set_debug(True)
    with pytest.raises(RuntimeError, match="Non-thread-safe"):
        await asyncio.to_thread(any_loop.call_soon, int)
    with pytest.raises(TypeError, match="coroutines cannot be used with call_at"):
        any_loop.call_later(0, turns)
    with pytest.raises(TypeError, match="callable object was expected"):
        any_loop.call_soon_threadsafe(1)


async def test_debug_mode_tells_where_things_were_made(any_loop, reported):
    any_loop.set_debug(True)
    soon, later, task = any_loop.call_soon, any_loop.call_later, any_loop.create_task
    here = f"created at {__file__}:{sys._getframe().f_lineno + 1}"
    made = [soon(int, "x"), later(9, int), task(turns())]
    assert all(here in repr(thing) for thing in made)
    made[1].cancel()
    assert repr(made[1]) == f"<TimerHandle cancelled when={made[1].when()} int() {here}>"
    await made[2]
    assert reported.pop()["source_traceback"][-1].filename == __file__


async def test_debug_mode_logs_slow_callbacks(any_loop, caplog):
    any_loop.set_debug(True)
    any_loop.slow_callback_duration = 0.001
    with caplog.at_level(logging.WARNING, "asyncio"):
        any_loop.call_soon(time.sleep, 0.002)
        await turns()
    assert any(line.startswith("Executing <Handle sleep(0.002)") for line in caplog.messages)


@pytest.mark.parametrize("module", ["asyncio", "pylibuv"])
def test_a_loop_made_before_a_fork_serves_the_child(module):
    assert output_of(f"""
        import asyncio, os, {module}
        loop = {module}.new_event_loop()
        reading, writing = os.pipe()
        got = loop.create_future()
        loop.add_reader(reading, lambda: got.set_result(os.read(reading, 9)))
        loop.run_until_complete(asyncio.sleep(0))
        loop.call_later(0.001, os.write, writing, b"child")
        if os.fork() == 0:
            print(loop.run_until_complete(got).decode(), flush=True)
            loop.close()
            os._exit(0)
        print(os.wait()[1])
        loop.close()
    """) == ["child", "0"]


def test_a_child_that_closes_what_it_inherited_leaves_the_parent_working():
    assert output_of("""
        import asyncio, os, socket, pylibuv
        loop = pylibuv.new_event_loop()
        ours, peer = socket.socketpair()
        reader, writer = loop.run_until_complete(asyncio.open_connection(sock=ours))
        loop.run_until_complete(asyncio.sleep(0))
        if os.fork() == 0:
            writer.close()
            loop.close()
            os._exit(0)
        print(os.wait()[1])
        peer.send(b"parent")
        print(loop.run_until_complete(reader.read(9)).decode())
        writer.close()
        loop.run_until_complete(writer.wait_closed())
        loop.close()
    """) == ["0", "parent"]


def test_the_interpreter_ends_quietly_over_open_loops():
    assert output_of("""
        import asyncio, os, threading, pylibuv
        os.kept = pylibuv.new_event_loop()
        os.kept.run_until_complete(asyncio.start_server(print, "127.0.0.1"))
        os.kept.call_later(9, print)
        busy = pylibuv.new_event_loop()
        spin = lambda: busy.call_soon(spin)
        spin()
        threading.Thread(target=busy.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(asyncio.sleep(0), busy).result()
        print("end")
    """) == ["end"]


def test_run_returns_the_result_and_closes_the_loop():
    async def main():
        return asyncio.get_running_loop()

    loop = pylibuv.run(main(), debug=True)
    assert type(loop) is pylibuv.Loop and loop.get_debug() and loop.is_closed() and loop.uv.closed
    loop = pylibuv.run(main(), loop_factory=lambda: pylibuv.Loop("1.44"))
    assert loop.uv.libuv_version[:2] == (1, 44)


async def test_run_refuses_inside_a_loop(any_loop):
    with pytest.raises(RuntimeError, match="cannot be called from a running event loop"):
        pylibuv.run(None)


def test_an_unknown_libuv_is_refused():
    with pytest.raises(ValueError, match="0.1"):
        pylibuv.Loop("0.1")


def test_the_policy_is_made_on_first_use_and_gives_our_loops():
    assert output_of("""
        import warnings
        warnings.simplefilter("error")
        from pylibuv import *
        from pylibuv.aio import *
        warnings.simplefilter("ignore")
        import asyncio, pylibuv
        install()
        async def main():
            print(type(asyncio.get_running_loop()) is Loop)
            print(await (await asyncio.create_subprocess_shell("exit 3")).wait())
        asyncio.run(main())
        print(type(asyncio.get_event_loop_policy()) is pylibuv.EventLoopPolicy)
    """) == ["True", "3", "True"]


def test_the_package_and_the_binding_do_not_import_asyncio():
    assert output_of("import sys, pylibuv.uv; print('asyncio' in sys.modules)") == ["False"]
