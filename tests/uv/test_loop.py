import contextlib
import errno
import gc
import os
import sys
import time
import weakref

import pytest

from pylibuv import uv
from support.child import output_of
from support.handles import close_owned, owned


def raising(error):
    def callback(*arguments):
        raise error

    return callback


def test_each_loop_reports_the_libuv_that_made_it(monkeypatch):
    monkeypatch.delenv("PYLIBUV_LIBUV", raising=False)
    with uv.Loop() as default, uv.Loop(libuv="1.44") as old, uv.Loop("1.50.0") as new:
        assert default.libuv_version == new.libuv_version == (1, 50, 0)
        assert old.libuv_version == (1, 44, 2)


def test_the_environment_picks_the_default_libuv(monkeypatch):
    monkeypatch.setenv("PYLIBUV_LIBUV", "1.44")
    with uv.Loop() as chosen, uv.Loop("1.50") as explicit:
        assert (chosen.libuv_version, explicit.libuv_version) == ((1, 44, 2), (1, 50, 0))


def test_two_versions_keep_their_own_order_inside_one_another():
    def order(version, meanwhile=lambda: None):
        log = []
        with uv.Loop(version) as loop:
            timer, check = uv.Timer(loop), uv.Check(loop)
            timer.start(lambda handle: log.append("timer"), 0)
            check.start(lambda handle: log.append(meanwhile() or "check"))
            loop.run(uv.RunMode.NOWAIT)
            timer.close()
            check.close()
        return log

    assert order("1.44", lambda: order("1.50")) == ["timer", ["check", "timer"]]
    assert order("1.50", lambda: order("1.44")) == [["timer", "check"], "timer"]


def test_the_binding_alone_does_not_import_asyncio():
    source = (
        "import sys; from pylibuv import uv; uv.Loop().close(); print('asyncio' in sys.modules)"
    )
    assert output_of(source) == ["False"]


@pytest.mark.parametrize("mode", [3, -1, "once", None, 2**70])
def test_an_unknown_mode_is_refused(loop, mode):
    with pytest.raises(ValueError, match="RunMode"):
        loop.run(mode)


def test_run_inside_a_callback_is_refused(loop):
    owned(uv.Timer(loop)).start(lambda timer: loop.run(), 0)
    with pytest.raises(RuntimeError, match="while it is running"):
        loop.run()


def test_close_inside_a_callback_is_refused(loop):
    owned(uv.Timer(loop)).start(lambda timer: loop.close(), 0)
    with pytest.raises(RuntimeError, match="while it is running"):
        loop.run()
    assert not loop.closed


def test_loops_nest_only_so_deep(libuv):
    depths = []

    def nest(depth):
        depths.append(depth)
        inner = loops.enter_context(uv.Loop(libuv))
        loops.callback(close_owned, inner)
        owned(uv.Timer(inner)).start(lambda timer: nest(depth + 1), 0)
        inner.run()

    with contextlib.ExitStack() as loops:
        with pytest.raises(RecursionError, match="inside one another"):
            nest(0)
    assert max(depths) == 32


def test_running_is_true_only_inside_a_run(loop):
    seen = []
    owned(uv.Timer(loop)).start(lambda timer: seen.append(loop.running), 0)
    loop.run()
    assert (seen, loop.running) == ([True], False)


def test_an_exception_stops_the_loop_and_the_next_run_goes_on(loop):
    log, error = [], ValueError("first")
    owned(uv.Timer(loop)).start(raising(error), 0)
    later = owned(uv.Timer(loop))
    later.start(log.append, 3_600_000)
    with pytest.raises(ValueError) as caught:
        loop.run()
    assert (caught.value, log, loop.alive) == (error, [], True)
    later.start(log.append, 0)
    assert (loop.run(), log) == (False, [later])


def test_no_exception_of_one_iteration_is_lost(loop):
    owned(uv.Timer(loop)).start(raising(KeyError()), 0)
    owned(uv.Timer(loop)).start(raising(IndexError()), 0)
    for expected in (KeyError, IndexError):
        with pytest.raises(expected):
            loop.run()
    assert loop.run() is False


def test_an_exception_that_no_run_raised_is_reported_at_close(loop, monkeypatch):
    reported = []
    monkeypatch.setattr(sys, "unraisablehook", lambda event: reported.append(event.exc_type))
    for error in (KeyError(), IndexError()):
        uv.Timer(loop).start(lambda timer, error=error: (timer.close(), raising(error)()), 0)
    with pytest.raises(KeyError):
        loop.run()
    loop.close()
    assert reported == [IndexError]


def test_an_exception_ends_a_chain_of_zero_timers(loop):
    def restart(timer):
        timer.start(restart, 0)
        raise KeyError

    owned(uv.Timer(loop)).start(restart, 0)
    with pytest.raises(KeyError):
        loop.run()


def test_the_exception_handler_keeps_the_loop_going(loop):
    log, error = [], ValueError()
    loop.exception_handler = log.append
    owned(uv.Timer(loop)).start(raising(error), 0)
    owned(uv.Timer(loop)).start(lambda timer: log.append("later"), 2)
    assert (loop.run(), log) == (False, [error, "later"])


def test_an_exception_of_the_handler_comes_out_with_its_cause(loop):
    loop.exception_handler = raising(KeyError())
    owned(uv.Timer(loop)).start(raising(ValueError()), 0)
    with pytest.raises(KeyError) as caught:
        loop.run()
    assert isinstance(caught.value.__context__, ValueError)


@pytest.mark.parametrize("kind", [KeyboardInterrupt, SystemExit])
def test_the_handler_does_not_take_an_exit(loop, kind):
    taken = []
    loop.exception_handler = taken.append
    owned(uv.Timer(loop)).start(raising(kind()), 0)
    with pytest.raises(kind):
        loop.run()
    assert taken == []


def test_the_handler_must_be_callable(loop):
    with pytest.raises(TypeError, match="callable"):
        loop.exception_handler = 1


def test_the_clock_is_cached_until_it_is_updated(loop):
    before = loop.now()
    time.sleep(0.005)
    assert loop.now() == before
    loop.update_time()
    assert loop.now() >= before + 4


def test_walk_gives_the_open_handles_oldest_first(loop):
    timer, gone, check = owned(uv.Timer(loop)), uv.Idle(loop), owned(uv.Check(loop))
    gone.close()
    seen = []
    loop.walk(seen.append)
    assert seen == [timer, check]


def test_idle_time_counts_the_wait(loop):
    assert loop.metrics_idle_time() == 0
    loop.configure(metrics_idle_time=True)
    timer = owned(uv.Timer(loop))
    timer.start(lambda timer: loop.metrics_idle_time() and timer.stop(), 5, repeat=5)
    loop.run()
    assert loop.metrics_idle_time() > 0


def test_metrics_name_the_version_that_they_need(loop):
    if loop.libuv_version < (1, 45):
        with pytest.raises(NotImplementedError, match="1.45"):
            loop.metrics_info()
        return
    owned(uv.Idle(loop)).start(lambda idle: None)
    for _ in range(3):
        loop.run(uv.RunMode.NOWAIT)
    assert loop.metrics_info().loop_count == 3


def test_close_finishes_closing_handles_and_warns_of_open_ones(loop):
    closed, left = [], uv.Timer(loop)
    uv.Idle(loop).close(closed.append)
    left.start(closed.append, 0)
    with pytest.warns(ResourceWarning, match=r"1 open handle\(s\): Timer"):
        loop.close()
    assert [type(handle) for handle in closed] == [uv.Idle]
    assert (left.closed, loop.closed, loop.alive) == (True, True, False)
    loop.close()


@pytest.mark.parametrize(
    "use",
    [
        uv.Loop.run,
        uv.Loop.stop,
        uv.Loop.now,
        uv.Loop.update_time,
        uv.Loop.metrics_idle_time,
        uv.Timer,
        lambda loop: loop.walk(print),
        lambda loop: loop.pointer,
        lambda loop: loop.backend_fd,
        lambda loop: loop.backend_timeout,
    ],
)
def test_a_closed_or_unopened_loop_raises(loop, use):
    loop.close()
    for unusable in (loop, uv.Loop.__new__(uv.Loop)):
        with pytest.raises(RuntimeError, match="loop is closed"):
            use(unusable)


def test_a_loop_is_opened_once(loop):
    with pytest.raises(RuntimeError, match="already opened"):
        loop.__init__()


def test_a_dropped_loop_warns_and_frees_its_descriptors(libuv):
    uv.Loop(libuv).close()  # libuv keeps one pipe for the process
    gc.collect()
    before = sorted(os.listdir("/dev/fd"))
    loop = uv.Loop(libuv)
    uv.Timer(loop).start(lambda timer, cycle=loop: None, 1000)
    alive = weakref.ref(loop)
    with pytest.warns(ResourceWarning, match="unclosed uv.Loop"):
        del loop
        gc.collect()
    assert (alive(), sorted(os.listdir("/dev/fd"))) == (None, before)


def test_no_free_descriptor_is_an_error_and_not_an_abort(libuv):
    source = """
        import os, resource, sys
        from pylibuv import uv
        outcomes = set()
        for limit in range(3, 40):
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, 100))
            try:
                with uv.Loop(sys.argv[1]) as loop:
                    outcomes.add(loop.run())
            except OSError as error:
                outcomes.add(error.errno)
        print(*sorted(outcomes - {None}))
    """
    assert output_of(source, libuv) == [f"False {errno.EMFILE}"]


def test_a_loop_leaves_the_standard_descriptors_free(libuv):
    source = """
        import os, sys
        from pylibuv import uv
        os.close(0)
        with uv.Loop(sys.argv[1]) as loop:
            print(loop.backend_fd > 2, os.open(os.devnull, os.O_RDONLY))
    """
    assert output_of(source, libuv) == ["True 0"]
