"""Which thread and which process may use a loop."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pylibuv import uv
from support.child import output_of
from support.handles import owned


def in_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@pytest.mark.parametrize(
    "use",
    [
        lambda loop, timer: loop.run(),
        lambda loop, timer: loop.stop(),
        lambda loop, timer: loop.close(),
        lambda loop, timer: loop.update_time(),
        lambda loop, timer: uv.Idle(loop),
        lambda loop, timer: timer.start(print, 0),
        lambda loop, timer: timer.close(),
        lambda loop, timer: timer.unref(),
    ],
)
def test_a_running_loop_refuses_other_threads(loop, use):
    owned(uv.Timer(loop)).start(lambda timer: in_thread(lambda: use(loop, timer)), 0)
    with pytest.raises(RuntimeError, match="running in another thread"):
        loop.run()


def test_an_idle_loop_moves_to_the_thread_that_uses_it(loop):
    calls = []
    timer = owned(uv.Timer(loop))
    timer.start(calls.append, 0)
    assert in_thread(loop.run) is False
    timer.start(calls.append, 0)
    assert (loop.run(), calls) == (False, [timer, timer])


def test_a_child_cannot_use_or_disturb_its_parents_loop(libuv):
    source = """
        import os, sys
        from pylibuv import uv
        reader, writer = os.pipe()
        loop = uv.Loop(sys.argv[1])
        poll = uv.Poll(loop, reader)
        poll.start(uv.READABLE, lambda poll, *details: (print("parent heard"), poll.close()))
        loop.run(uv.RunMode.NOWAIT)
        if os.fork() == 0:
            for use in (loop.run, poll.close):
                try:
                    use()
                except RuntimeError as error:
                    print(error)
            loop.close()
            with uv.Loop(sys.argv[1]) as own:
                uv.Timer(own).start(lambda timer: (print("child ran"), timer.close()), 0)
                own.run()
            sys.exit()
        print(os.wait()[1])
        os.write(writer, b"x")
        loop.run()
    """
    refusal = "the loop belongs to the parent process; make a new one after fork"
    assert output_of(source, libuv) == [refusal, refusal, "child ran", "0", "parent heard"]


def test_a_child_forked_in_a_callback_leaves_the_run(libuv):
    source = """
        import os, sys
        from pylibuv import uv
        loop = uv.Loop(sys.argv[1])
        uv.Timer(loop).start(lambda timer: os.fork() and os.wait(), 0)
        uv.Timer(loop).start(lambda timer: print("once"), 1)
        try:
            loop.run()
        except RuntimeError as error:
            print(error)
    """
    assert output_of(source, libuv) == [
        "a forked child cannot go on running its parent's loop",
        "once",
    ]


def test_the_interpreter_exits_with_live_handles_and_a_running_daemon_thread(libuv):
    source = """
        import os, sys, threading
        from pylibuv import uv
        os.collected_last = uv.Timer(uv.Loop(sys.argv[1]))
        uv.Timer(uv.Loop(sys.argv[1])).start(print, 1000)
        busy, running = uv.Loop(sys.argv[1]), threading.Event()
        uv.Idle(busy).start(lambda idle: running.set())
        threading.Thread(target=busy.run, daemon=True).start()
        print(running.wait())
    """
    assert output_of(source, libuv) == ["True"]


@pytest.mark.parametrize("stopper", ["None", "uv.Idle", "uv.Prepare", "uv.Check"])
def test_other_threads_run_while_an_idle_handle_spins_and_after_it_stops(libuv, stopper):
    source = f"""
        import sys, threading
        from pylibuv import uv
        loop = uv.Loop(sys.argv[1])
        idle, wake = uv.Idle(loop), uv.Async(loop, lambda wake: loop.stop())
        idle.start(id)  # no Python code, so the interpreter never offers the GIL
        if kind := {stopper}:
            kind(loop).start(lambda handle: (idle.stop(), handle.stop()))
        threading.Timer(0.02, wake.send).start()
        loop.run()
        print("woken")
    """
    assert output_of(source, libuv, timeout=20) == ["woken"]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (uv.TCP, "active"),
        (uv.TCP, "readable"),
        (uv.TCP, "writable"),
        (uv.TCP, "write_queue_size"),
        (uv.UDP, "send_queue_size"),
        (uv.UDP, "send_queue_count"),
    ],
)
def test_another_thread_cannot_read_a_handle_while_its_loop_runs(loop, kind, name):
    def read_from_another_thread(timer):
        with pytest.raises(RuntimeError, match="running in another thread"):
            in_thread(lambda: getattr(handle, name))
        timer.close()

    handle = owned(kind(loop))
    uv.Timer(loop).start(read_from_another_thread, 0)
    assert not loop.run()
    assert not in_thread(lambda: getattr(handle, name))
