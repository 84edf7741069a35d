import errno
import os
import signal
import subprocess
import sys

import pytest

from pylibuv import uv
from support.child import output_of
from support.handles import owned
from support.streams import pipe_pair, read_to_end, recorder, run_until
from support.system import open_descriptors


def shell(loop, script, ends, **options):
    return owned(uv.Process(loop, ["sh", "-c", script], recorder(ends), **options))


def wait_for_zombie(pid):
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)


def test_the_exit_status_is_reported_and_the_child_is_reaped(loop):
    ends = []
    process = shell(loop, "exit 3", ends)
    assert process.active
    assert not loop.run()
    assert (ends, process.active) == ([(3, 0)], False)
    with pytest.raises(ChildProcessError):
        os.waitpid(process.pid, 0)
    with pytest.raises(ProcessLookupError):
        process.kill()


def test_kill_shows_as_the_terminating_signal(loop):
    ends = []
    owned(uv.Process(loop, ["sleep", "60"], recorder(ends))).kill()
    loop.run()
    assert ends == [(0, signal.SIGTERM)]


def test_new_pipes_connect_to_the_child(loop):
    source, sink, extra = owned(uv.Pipe(loop)), owned(uv.Pipe(loop)), owned(uv.Pipe(loop))
    shell(loop, "tr a-z A-Z; echo lost >&2; echo 3 >&3", [], stdio=[source, sink, None, extra])
    source.write(b"quiet")
    source.shutdown()
    assert (read_to_end(loop, sink), read_to_end(loop, extra)) == (b"QUIET", b"3\n")
    loop.run()


def test_open_streams_and_files_are_inherited(loop, tmp_path):
    near, far = pipe_pair(loop)
    with open(tmp_path / "log", "w") as file:
        shell(loop, "echo out; echo err >&2", [], stdio=[None, far, file])
    far.close()
    assert read_to_end(loop, near) == b"out\n"
    loop.run()
    assert (tmp_path / "log").read_text() == "err\n"


def test_options_reach_the_child(loop, tmp_path):
    sink = uv.Pipe(loop)
    process = owned(
        uv.Process(
            loop,
            ["named", b"-c", 'echo "$0 $ONLY ${HOME-none}"; pwd -P; read line'],
            file="/bin/sh",
            env={"ONLY": "this"},
            cwd=tmp_path,
            stdio=[sink, out := owned(uv.Pipe(loop))],
            uid=os.getuid(),
            gid=os.getgid(),
            detached=True,
        )
    )
    assert os.getsid(process.pid) == process.pid
    sink.close()
    assert read_to_end(loop, out).decode() == f"named this none\n{tmp_path.resolve()}\n"
    loop.run()


def test_a_failed_spawn_names_the_cause_and_leaves_nothing(loop, tmp_path):
    uv.Pipe(loop).close()
    before = open_descriptors()
    with pytest.raises(FileNotFoundError, match="no-such-program"):
        uv.Process(loop, [tmp_path / "no-such-program"])
    with pytest.raises(FileNotFoundError, match="no-such-folder"):
        uv.Process(loop, ["true"], cwd=tmp_path / "no-such-folder")
    assert not loop.run()
    loop.walk(pytest.fail)
    assert open_descriptors() == before


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"args": "true"}, TypeError),
        ({"args": []}, ValueError),
        ({"args": ["true", "a\0b"]}, ValueError),
        ({"args": ["true", 1]}, TypeError),
        ({"env": {"A=B": "c"}}, ValueError),
        ({"stdio": ["pipe"]}, TypeError),
        ({"stdio": [1_000_000]}, OSError),
        ({"uid": -1}, ValueError),
        ({"callback": 1}, TypeError),
    ],
)
def test_bad_options_are_refused(loop, options, error):
    with pytest.raises(error):
        uv.Process(loop, **{"args": ["true"], **options})
    assert not loop.alive


def test_a_new_pipe_serves_one_slot(loop):
    with pytest.raises(ValueError, match="only once"):
        uv.Process(loop, ["true"], stdio=[owned(uv.Pipe(loop))] * 2)


def test_the_status_of_a_subprocess_child_is_not_stolen(loop):
    other = subprocess.Popen(["sh", "-c", "exit 5"])
    wait_for_zombie(other.pid)
    ends = []
    shell(loop, "exit 1", ends)
    loop.run()
    assert (ends, other.wait()) == ([(1, 0)], 5)


def test_two_copies_of_libuv_each_hear_of_their_child():
    with uv.Loop("1.50") as new, uv.Loop("1.44") as old:
        ends = []
        processes = [uv.Process(loop, ["sleep", "60"], recorder(ends)) for loop in (new, old)]
        for process in processes:
            process.kill(signal.SIGKILL)
            process.loop.run()
            process.close()
        assert ends == [(0, signal.SIGKILL)] * 2


@pytest.mark.parametrize("handler_first", [True, False])
def test_pythons_sigchld_handler_and_the_exit_callback_both_run(loop, handler_first):
    heard, ends = [], []
    earlier = signal.getsignal(signal.SIGCHLD)
    steps = [
        lambda: signal.signal(signal.SIGCHLD, lambda number, frame: heard.append(number)),
        lambda: uv.Process(loop, ["sleep", "60"], recorder(ends)),
    ]
    try:
        for step in steps if handler_first else reversed(steps):
            step()
        loop.walk(uv.Process.kill)
        loop.run()
        while not heard:  # the signal follows the pidfd
            os.sched_yield()
        loop.walk(uv.Process.close)
        heard.clear()
        signal.raise_signal(signal.SIGCHLD)
    finally:
        signal.signal(signal.SIGCHLD, earlier)
    assert (ends, heard) == ([(0, signal.SIGTERM)], [signal.SIGCHLD])


def test_a_signal_handle_on_sigchld_survives_a_spawn(loop):
    heard = []
    owned(uv.Signal(loop)).start(recorder(heard), signal.SIGCHLD)
    shell(loop, "exit 0", ends := [])
    run_until(loop, lambda: heard and ends)


def test_a_child_that_someone_else_reaped_still_ends_the_wait(loop):
    ends = []
    os.waitpid(shell(loop, "exit 3", ends).pid, 0)
    loop.run()
    assert ends == [(-1, 0)]


@pytest.mark.parametrize("end", [uv.Process.stop, uv.Process.close])
def test_a_child_that_is_let_go_is_the_callers_to_reap(loop, end):
    process = owned(uv.Process(loop, ["sh", "-c", "exit 4"], pytest.fail))
    end(process)
    wait_for_zombie(process.pid)
    assert not loop.run()
    assert os.waitstatus_to_exitcode(os.waitpid(process.pid, 0)[1]) == 4


@pytest.mark.skipif(sys.platform != "linux", reason="seccomp is Linux's")
def test_a_system_with_no_pidfd_is_polled(libuv):
    source = f"""
        import ctypes, os, struct, sys
        from pylibuv import uv
        # A seccomp filter that fails system call 434, pidfd_open, and allows the rest.
        code = [(0x20, 0, 0, 0), (0x15, 0, 1, 434), (6, 0, 0, 0x50000 | {errno.ENOSYS}),
                (6, 0, 0, 0x7fff0000)]
        rules = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *op) for op in code))
        libc = ctypes.CDLL(None)
        assert libc.prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
        assert libc.prctl(22, ctypes.c_ulong(2), struct.pack("HP", 4, ctypes.addressof(rules))) == 0
        assert libc.syscall(434, os.getpid(), 0) == -1
        loop = uv.Loop(sys.argv[1])
        uv.Process(loop, ["sh", "-c", "sleep 0.02; exit 6"], lambda handle, *end: print(*end))
        loop.run()
    """
    assert output_of(source, libuv) == ["6 0"]
