"""anyio's tasks, threads, subprocesses, signals and sockets, which lean on asyncio's internals."""

import asyncio
import signal
import sys
import threading

import pytest

import pylibuv

pytestmark = pytest.mark.live

OPTIONS = {"loop_factory": pylibuv.new_event_loop}


@pytest.fixture
def anyio(libuv, monkeypatch):
    import anyio

    monkeypatch.setenv("PYLIBUV_LIBUV", libuv)
    return anyio


def test_a_failing_task_cancels_its_siblings(anyio):
    seen = []

    async def wait(task_status):
        task_status.started(type(asyncio.get_running_loop()))
        try:
            await anyio.sleep_forever()
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.sleep(0.001)
                seen.append("cleaned up")

    async def main():
        with anyio.move_on_after(0.001) as scope:
            await anyio.sleep_forever()
        assert scope.cancelled_caught
        async with anyio.create_task_group() as group:
            seen.append(await group.start(wait))
            raise KeyError

    with pytest.raises(ExceptionGroup) as caught:
        anyio.run(main, backend_options=OPTIONS)
    assert [type(error) for error in caught.value.exceptions] == [KeyError]
    assert seen == [pylibuv.Loop, "cleaned up"]


def test_worker_thread_outlives_the_task_that_started_it(anyio):
    workers = []

    def work():
        assert anyio.from_thread.run_sync(threading.current_thread) is threading.main_thread()
        workers.append(threading.current_thread())

    async def main():
        for _ in range(2):
            await asyncio.create_task(anyio.to_thread.run_sync(work))

    anyio.run(main, backend_options=OPTIONS)
    assert workers[0] is workers[1] is not threading.main_thread()
    workers[0].join()


def test_blocking_portal(anyio):
    with anyio.from_thread.start_blocking_portal(backend_options=OPTIONS) as portal:
        assert isinstance(portal.call(asyncio.get_running_loop), pylibuv.Loop)
        forever = portal.start_task_soon(anyio.sleep_forever)
        assert forever.cancel()


def test_subprocesses(anyio):
    async def main():
        done = await anyio.run_process(["cat"], input=b"x" * 1_000_000)
        assert done.stdout == b"x" * 1_000_000
        failed = await anyio.run_process(
            [sys.executable, "-Sc", "raise SystemExit(3)"], check=False
        )
        assert failed.returncode == 3
        async with await anyio.open_process(["cat"]) as process:
            process.terminate()
            assert await process.wait() == -signal.SIGTERM

    anyio.run(main, backend_options=OPTIONS)


def test_signals(anyio):
    async def main():
        with anyio.open_signal_receiver(signal.SIGUSR1) as signals:
            signal.raise_signal(signal.SIGUSR1)
            return await anext(signals)

    assert anyio.run(main, backend_options=OPTIONS) == signal.SIGUSR1


def test_tcp_with_back_pressure(anyio):
    message = bytes(range(256)) * 40_000

    async def echo(stream):
        async with stream:
            async for data in stream:
                await stream.send(data)

    async def send(stream):
        await stream.send(message)
        await stream.send_eof()

    async def main():
        listener = await anyio.create_tcp_listener(local_host="127.0.0.1")
        address = listener.extra(anyio.abc.SocketAttribute.local_address)
        async with listener, anyio.create_task_group() as group:
            group.start_soon(listener.serve, echo)
            async with await anyio.connect_tcp(*address) as stream:
                group.start_soon(send, stream)
                reply = b"".join([data async for data in stream])
            group.cancel_scope.cancel()
        return reply

    assert anyio.run(main, backend_options=OPTIONS) == message
