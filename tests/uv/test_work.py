import errno
import os
import threading
import time

import pytest

from pylibuv import uv
from support.child import output_of, run_python
from support.streams import outcome


def test_work_runs_on_another_thread_and_calls_back_on_ours(loop):
    threads = []
    uv.queue_work(
        loop,
        threading.get_ident,
        lambda ident, error: threads.extend([ident, threading.get_ident()]),
    )
    loop.run()
    assert threads[0] != threads[1] == threading.get_ident()


@pytest.mark.parametrize("error", [ValueError("bad"), SystemExit(3)])
def test_an_exception_goes_to_the_callback(loop, error):
    def fail():
        raise error

    with pytest.raises(type(error)) as raised:
        outcome(uv.queue_work, loop, fail)
    assert raised.value is error


def test_hrtime_is_the_monotonic_clock_in_nanoseconds(loop):
    before = time.monotonic_ns()
    assert before <= outcome(uv.queue_work, loop, uv.hrtime) <= time.monotonic_ns()


def test_a_worker_may_run_a_loop_of_its_own(loop, libuv):
    def work():
        with uv.Loop(libuv) as inner:
            return outcome(uv.fs_stat, inner, __file__).st_size

    assert outcome(uv.queue_work, loop, work) == os.path.getsize(__file__)


def test_only_a_job_that_has_not_begun_can_be_cancelled(loop):
    size = int(os.environ.get("UV_THREADPOOL_SIZE", 4))
    all_busy, release, codes = threading.Barrier(size + 1), threading.Event(), []

    def note(result, error):
        codes.append(error and error.errno)

    busy = [
        uv.queue_work(loop, lambda: (all_busy.wait(), release.wait()), note) for _ in range(size)
    ]
    all_busy.wait()
    waiting = [
        uv.queue_work(loop, pytest.fail, note),
        uv.fs_read(loop, 99, 1, note),
        uv.fs_scandir(loop, ".", note),
        uv.getaddrinfo(loop, "127.0.0.1", 1, note),
        uv.getnameinfo(loop, ("127.0.0.1", 1), note),
    ]
    cancelled = [request.cancel() for request in busy + waiting + waiting]
    release.set()
    loop.run()
    assert cancelled == [False] * size + [True] * 10
    assert codes == [errno.ECANCELED] * 5 + [None] * size
    loop.close()
    assert not busy[0].cancel()


def test_misuse_raises(loop):
    with pytest.raises(TypeError, match="work must be callable"):
        uv.queue_work(loop, 1, print)
    loop.close()
    with pytest.raises(RuntimeError, match="closed"):
        uv.queue_work(loop, print, print)


def with_pool_size(setting):
    return {"env": os.environ | {"UV_THREADPOOL_SIZE": setting}}


@pytest.mark.parametrize("size", [1, 7])
def test_the_pool_has_as_many_threads_as_were_asked_for_before_the_first_job(libuv, size):
    source = f"""
        import os, sys, threading, warnings
        from pylibuv import uv
        loop, together, seen = uv.Loop(sys.argv[1]), threading.Barrier({size}), set()
        os.environ["UV_THREADPOOL_SIZE"] = "{size}"
        for _ in range({size} * 5):
            uv.queue_work(
                loop, lambda: (together.wait(), threading.get_ident())[1], lambda i, e: seen.add(i)
            )
        loop.run()
        print(len(seen))
        os.environ["UV_THREADPOOL_SIZE"] = "2"
        with warnings.catch_warnings(record=True) as caught:
            uv.fs_stat(loop, ".", lambda status, error: print(error))
        loop.run()
        print("too late" in str(caught[0].message))
    """
    assert output_of(source, libuv) == [str(size), "None", "True"]


def test_a_bad_pool_size_is_refused_until_it_is_mended(libuv):
    source = """
        import os, sys
        from pylibuv import uv
        loop = uv.Loop(sys.argv[1])
        for size in "0", "-1", "many", "", "1025", "9" * 5000, "2":
            os.environ["UV_THREADPOOL_SIZE"] = size
            try:
                uv.queue_work(loop, int, print)
            except ValueError as error:
                print("from 1 to 1024" in str(error))
        loop.run()
    """
    assert output_of(source, libuv) == ["True"] * 6 + ["0 None"]


@pytest.mark.unsanitized
def test_a_pool_that_the_system_cannot_start_is_an_error(libuv):
    source = """
        import resource, sys
        from pylibuv import uv
        loop = uv.Loop(sys.argv[1])
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        try:
            uv.queue_work(loop, int, print)
        except OSError as error:
            print(error.strerror)
    """
    lines = output_of(source, libuv, **with_pool_size("1024"))
    assert lines == ["cannot start the 1024 threads of libuv's pool"]


@pytest.mark.parametrize("child_uses_pool", [False, True])
def test_a_forked_child_exits_cleanly_after_the_parent_used_the_pool(libuv, child_uses_pool):
    source = f"""
        import os, sys, threading, warnings
        from pylibuv import uv
        warnings.simplefilter("ignore")
        loop, began, release = uv.Loop(sys.argv[1]), threading.Event(), threading.Event()
        uv.queue_work(loop, lambda: (began.set(), release.wait()), lambda *end: print("parent"))
        began.wait()
        if os.fork() == 0:
            if {child_uses_pool}:
                with uv.Loop(sys.argv[1]) as own:
                    uv.queue_work(own, lambda: "child", print)
                    own.run()
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        release.set()
        loop.run()
    """
    assert output_of(source, libuv) == ["child None"] * child_uses_pool + ["7", "parent"]


def test_exit_waits_for_a_busy_worker_and_skips_the_jobs_behind_it(libuv):
    source = """
        import atexit, sys, threading, time
        from pylibuv import uv
        loop, began, exiting = uv.Loop(sys.argv[1]), threading.Event(), threading.Event()

        def busy():
            began.set()
            exiting.wait()
            try:
                while True:
                    uv.queue_work(loop, lambda: print("never"), print)
                    time.sleep(0.005)
            except RuntimeError as error:
                print(error)

        uv.queue_work(loop, busy, print)
        uv.queue_work(loop, lambda: print("never"), print)
        began.wait()
        atexit.register(exiting.set)
        sys.exit(3)
    """
    done = run_python(source, libuv, **with_pool_size("1"))
    expected = "cannot queue work while the interpreter shuts down\n"
    assert (done.returncode, done.stdout, done.stderr) == (3, expected, "")
