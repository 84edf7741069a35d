"""`trace`, `compare` and `bisect` on C programs."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from collections import Counter

import pytest

from pylibuv import trace
from support import native
from support.command import COMMAND, EXAMPLES, run, start


@pytest.fixture
def traced(tmp_path):
    def traced(*command, options=()):
        saved = tmp_path / "run.json"
        done = run("trace", "-o", saved, *options, "--exec", *command, cwd=tmp_path)
        return done, trace.load(saved)

    return traced


def test_callbacks_by_turn_and_phase_with_their_names_lines_and_output(traced, scenes, libuv):
    done, recorded = traced(scenes, "plain_run", "4", options=["--libuv", libuv])
    assert done.returncode == 4
    assert done.stdout.endswith("\ntimer check ") and done.stderr.startswith("the end\n")
    assert [(c.turn, c.phase, c.name, c.output) for c in recorded.callbacks] == [
        (1, "timers", "on_timer", "timer "),
        (1, "check", "on_check", "check "),
    ]
    origin = recorded.callbacks[0].origin
    with open(origin.file) as source:
        assert "uv_timer_start(&timer, on_timer" in source.readlines()[origin.line - 1]
    assert [(write.stream, write.text) for write in recorded.writes][-1] == ("stderr", "the end\n")
    assert [(each.mode, each.alive) for each in recorded.runs] == [("DEFAULT", False)]


def test_a_stripped_program_s_callbacks_go_by_file_and_offset(traced, build):
    names = traced(build("scenes", "-s"), "one_turn")[1].names()
    assert len(set(names)) == 2 and all(name.startswith("scenes+0x") for name in names)


@pytest.fixture(scope="module")
def every_kind(build):
    return build("every_kind")


def test_each_kind_of_callback_gets_what_libuv_passed(traced, every_kind, libuv, tmp_path):
    alone = subprocess.run([every_kind], cwd=tmp_path, capture_output=True, text=True, check=True)
    done, recorded = traced(every_kind, options=["--libuv", libuv])
    assert done.returncode == 0
    assert sorted(done.stdout.splitlines()) == sorted(alone.stdout.splitlines())
    kinds = {"open": "fs", "utime": "fs"}
    said = [(call.kind, call.output.split()[0]) for call in recorded.callbacks if call.output]
    assert [kind for kind, _ in said] == [kinds.get(word, word) for _, word in said]
    assert len({kind for kind, _ in said}) == 23
    assert [job for job in recorded.never_ran if job.cancelled is None] == []
    assert None not in [call.scheduler for call in recorded.callbacks[1:]]


def test_the_program_never_meets_our_probes(traced, scenes, libuv):
    done, _ = traced(scenes, "walk_and_close", options=["--libuv", libuv])
    assert done.stdout.endswith("3 handles, closed with 0\n")


def test_threads_a_fork_and_several_loops(traced, scenes):
    done, recorded = traced(scenes, "threads_and_fork")
    assert (done.returncode, done.stdout) == (0, "check check ")
    spins = Counter(call.loop for call in recorded.callbacks if call.name == "count_down")
    assert list(spins.values()) == [500] * 4
    assert len({call.loop for call in recorded.callbacks if call.name == "on_check"}) == 2
    assert all(call.other_thread == (call.loop in spins) for call in recorded.callbacks)


def test_the_limit_keeps_the_last(traced, scenes):
    _, recorded = traced(scenes, "threads_and_fork", options=["--limit=2"])
    assert (recorded.dropped, recorded.names()) == (2003, ["nothing", "on_check"])


def test_a_crash_leaves_the_trace(traced, scenes):
    done, recorded = traced(scenes, "crash")
    assert done.returncode == -signal.SIGKILL
    assert [(call.name, call.output) for call in recorded.callbacks] == [
        ("crash_now", "last words\n")
    ]
    assert "Ended by SIGKILL" in str(recorded)


def test_output_and_errors_to_one_file_keep_their_order(scenes):
    script = 'echo 1; echo 2 >&2; echo 3; echo 4 >&2; "$0" silent'
    command = [*COMMAND, "trace", "--exec", "sh", "-c", script, scenes]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.stdout.startswith("1\n2\n3\n4\n")


def test_a_python_program_under_exec(traced):
    _, recorded = traced(sys.executable, EXAMPLES / "versions/nowait_timer_vs_poll.py")
    assert [(call.kind, call.output) for call in recorded.callbacks] == [
        ("poll", "poll\n"),
        ("timer", "timer\n"),
    ]


@pytest.mark.parametrize(
    ("scene", "verdict", "causes"),
    [
        ("plain_run", "same", []),
        ("threads_and_fork", "same", []),
        ("one_turn", "different", ["timers"]),
        ("silent", "different", ["timers"]),
        ("look", "different", ["ready timers"]),
        ("version", "different", []),
    ],
)
def test_verdicts(scenes, scene, verdict, causes):
    result = trace.compare([scenes, scene], executable=True, runs=4).to_json()
    assert (result["verdict"], [cause["key"] for cause in result["causes"]]) == (verdict, causes)


def test_one_side_starves(scenes):
    done = run("compare", "--json", "--runs=1", "--timeout=2", "--exec", scenes, "starve")
    result = json.loads(done.stdout)
    assert (done.returncode, result["changes"]) == (1, ["libuv 1.48"])
    assert "kept running the timer again" in result["summary"]
    assert "waiting for the check finish" in result["summary"]


@pytest.mark.live
def test_bisect_leaves_out_a_release_that_lacks_a_function(scenes):
    releases = "1.44", "1.50", native.newer_libuv()
    result = trace.bisect([scenes, "metrics"], executable=True, libuv=releases, runs=1)
    assert (result.changed_in, result.to_json()["versions"]) == ([], ["1.50.0", "1.52.1"])
    assert "1.44.2 was left out" in result.doubts[0] and "uv_metrics_info" in result.doubts[0]


@pytest.mark.live
@pytest.mark.parametrize("options", [[], ["--libuv=1.44"]], ids=str)
def test_a_host_s_callbacks_and_python_s_are_in_one_trace(options, tmp_path):
    examples = shutil.copytree(EXAMPLES / "embed", tmp_path / "embed")
    saved = tmp_path / "run.json"
    # As in an activated environment, which is where an embedded Python finds its packages.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(examples / "host")}
    native.run_tool("make", "host/server", cwd=examples, env=environment)
    words = "trace", "-o", saved, *options, "--exec", examples / "host/server"
    with start(*words, env=environment) as host:
        port = int(host.stdout.readline().split()[-1])
        with socket.create_connection(("127.0.0.1", port)) as client:
            client.sendall(b"hello\n")
            assert client.makefile().read()
        host.terminate()
        host.communicate()
    assert host.returncode == 0
    recorded = trace.load(saved)
    assert len(recorded.libuv) == 1
    first = {call.name: call for call in reversed(recorded.callbacks)}
    read, written = first["on_read"], first["on_written"]
    (scope,) = (call for call in recorded.callbacks if call.kind == "c")
    steps = [call for call in recorded.callbacks if call.kind == "task step"]
    assert (scope.parent, scope.phase, scope.turn) == (read.number, "poll", read.turn)
    assert any(read.end < step.start < written.start for step in steps)
    assert not recorded.callbacks[written.scheduler].native
    turns = [call.turn for call in recorded.callbacks]
    assert turns == sorted(turns)
