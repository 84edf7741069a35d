"""Signals, async generators, and promises that asyncio waits for: what no twin can show."""

import asyncio
import gc
import signal
import sys
import threading
import weakref

import pytest

import pylibuv
from pylibuv import node
from support.child import output_of, run_python


def test_without_its_last_listener_a_signal_kills_again():
    source = """
        import os, signal
        from pylibuv import node
        def heard(*_):
            print("heard", flush=True)
            os.kill(os.getpid(), signal.SIGTERM)
        node.process.once("SIGTERM", heard)
        node.set_timeout(print, 60_000)
        os.kill(os.getpid(), signal.SIGTERM)
        node.run()
    """
    done = run_python(source)
    assert (done.stdout, done.returncode) == ("heard\n", -signal.SIGTERM)


def test_a_program_s_end_gives_ctrl_c_back(loop):
    node.run(lambda: node.process.on(signal.SIGINT, print), loop=loop)
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)


def test_a_signal_that_cannot_be_caught_is_refused(loop):
    def main():
        with pytest.raises(OSError):
            node.process.on("SIGKILL", print)
        assert node.process.listener_count("SIGKILL") == 0

    node.run(main, loop=loop)


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("uncaughtException", "uncaught_exception"),
        ("beforeExit", "before_exit"),
        ("sigint", "SIGINT"),
    ],
)
def test_a_misspelt_event_is_told_its_name(loop, wrong, right):
    with pytest.warns(RuntimeWarning, match=f"is named '{right}'") as told:
        node.run(lambda: node.process.on(wrong, print).on("our own", print), loop=loop)
    assert [warning.filename for warning in told] == [__file__]


@pytest.mark.parametrize("how", ["kept to the end", "dropped in another thread"])
def test_a_generator_s_finally_runs(loop, how):
    async def rows():
        try:
            yield
        finally:
            log.append(await node.sleep(1, threading.get_ident()))

    async def main():
        kept.append(rows())
        await anext(kept[0])
        if how == "dropped in another thread":
            await node.run_in_worker(kept.clear)
            await node.sleep(1)

    log, kept = [], []
    sys.set_asyncgen_hooks(None, None)  # asyncio may have put back those of an earlier test
    node.run(main, loop=loop)
    node.detach(loop)
    assert log == [threading.get_ident()] and sys.get_asyncgen_hooks() == (None, None)


def test_a_long_lived_signal_keeps_nothing_of_finished_work(loop):
    async def main():
        await node.sleep(1, signal=lasting)
        await node.fs.promises.read_file(__file__, signal=lasting)
        follower = weakref.ref(node.AbortSignal.any([lasting]))
        gc.collect()
        assert follower() is None and lasting.listener_count("abort") == 0

    lasting = node.AbortController().signal
    node.run(main, loop=loop)


def test_a_socket_with_a_signal_that_is_aborted_already_fails_and_closes(loop, tmp_path):
    def main():
        socket = node.net.connect(tmp_path / "nobody", signal=node.AbortSignal.abort())
        socket.on("error", lambda error: events.append(type(error))).on("close", events.append)

    events = []
    node.run(main, loop=loop)
    assert events == [node.AbortError, True]


def test_what_is_no_signal_is_refused(loop):
    def main():
        for call in node.sleep, node.immediate, node.net.create_server().listen:
            with pytest.raises(TypeError, match="AbortSignal, not AbortController"):
                call(signal=node.AbortController())

    node.run(main, loop=loop)


def test_asyncio_wait_takes_promises():
    async def main():
        quick, slow = node.sleep(1, "quick"), node.Promise.with_resolvers()[0]
        failing = node.immediate().then(lambda _: 1 / 0)
        done, pending = await asyncio.wait([slow, failing], return_when=asyncio.FIRST_EXCEPTION)
        assert (done, pending) == ({failing}, {slow})
        assert isinstance(failing.exception(), ZeroDivisionError)
        assert await asyncio.wait([quick]) == ({quick}, set()) and quick.result() == "quick"
        assert await asyncio.wait([slow], timeout=0.001) == (set(), {slow})
        with pytest.raises(asyncio.InvalidStateError):
            slow.result()

    pylibuv.run(main())


def test_sys_exit_from_a_signal_handler_ends_a_task_that_awaits_promises():
    source = """
        import os, random, signal, sys
        import pylibuv.aio
        from pylibuv import node
        def leave(*_):
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(20)  # ends a hang
            sys.exit(0)
        async def main(delay):
            signal.signal(signal.SIGALRM, leave)
            signal.setitimer(signal.ITIMER_REAL, delay)
            while True:
                await node.immediate()
        for seed in range(40):
            if not (pid := os.fork()):
                try:
                    pylibuv.run(main(random.Random(seed).uniform(0.001, 0.003)))
                finally:
                    os._exit(0)
            assert os.waitpid(pid, 0)[1] == 0
    """
    assert output_of(source) == []
