"""`pylibuv trace`, however the program ends."""

import os
import runpy
import signal

import pytest

from pylibuv import trace
from support.command import EXAMPLES, ROOT, run, start, write

NODE_CASES = ROOT / "tests/node/cases"
THIN_SCENARIOS = sorted({*EXAMPLES.glob("versions/*.py")} - {*EXAMPLES.glob("versions/node_*")})
WAITING = """
    from pylibuv import node
    def announce():
        print("waiting", flush=True)
    node.set_timeout(print, 100_000)
    node.set_immediate(announce)
"""


def test_a_thin_program_with_a_loop_of_its_own():
    done = run("trace", "--libuv", "1.44", "--no-times", EXAMPLES / "versions/once_due_timer.py")
    assert "libuv 1.44.2" in done.stdout
    assert [line.split() for line in done.stdout.splitlines() if "<lambda>" in line] == [
        ["1", "timers", "timer", "<lambda>", "once_due_timer.py:9", "timer"],
        ["idle", "idle", "<lambda>", "once_due_timer.py:6", "idle"],
        ["prepare", "prepare", "<lambda>", "once_due_timer.py:7", "prepare"],
        ["check", "check", "<lambda>", "once_due_timer.py:8", "check"],
    ]


@pytest.mark.parametrize("flags", [[], ["--asyncio"]], ids=str)
def test_an_asyncio_program(flags, tmp_path):
    source = "import asyncio\nasync def main(): await asyncio.sleep(0)\nasyncio.run(main())"
    done = run("trace", "-o", tmp_path / "run.json", *flags, "-c", source)
    assert done.returncode == 0
    assert trace.load(tmp_path / "run.json").names("task step")[:2] == ["main", "main"]


@pytest.mark.parametrize(
    ("ending", "status", "note"),
    [
        ("1 / 0", 1, "Ended by ZeroDivisionError: division by zero"),
        ("sys.exit(4)", 4, ""),
        ("os._exit(5)", 5, ""),
        ("sys.stdout.close()", 0, ""),
    ],
)
def test_a_crash_keeps_the_trace_and_the_status(ending, status, note):
    source = f"""if True:
        import os, sys
        from pylibuv import node
        def last():
            print("last words")
            {ending}
        node.set_immediate(last)
    """
    done = run("trace", "--no-times", "-c", source)
    assert done.returncode == status
    assert "<string>:7    last words\n" in done.stdout
    assert note in done.stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_trace(number, tmp_path):
    saved = tmp_path / "run.json"
    with start("trace", "-o", saved, write(tmp_path / "script.py", WAITING)) as child:
        child.stdout.readline()
        os.kill(child.pid, number)
        child.communicate()
    assert child.returncode == -number
    recorded = trace.load(saved)
    assert recorded.names("immediate") == ["announce"]
    assert "Ended by" in str(recorded)


def test_only_the_parent_reports_and_a_change_of_folder_loses_nothing(tmp_path):
    source = "import os\nos.chdir('/')\nif os.fork(): os.wait()"
    done = run("trace", "-o", "run.json", "-o", "run.html", "-c", source, cwd=tmp_path)
    assert done.stderr.count("saved") == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run.html", "run.json"]


def test_a_trace_that_cannot_be_saved_is_printed(tmp_path):
    (tmp_path / "out").mkdir()
    done = run("trace", "-o", "out/run.json", "-c", "import os; os.rmdir('out')", cwd=tmp_path)
    assert done.returncode == 2
    assert "(script)" in done.stdout
    assert "cannot save" in done.stderr


def test_colour_follows_the_environment():
    script = EXAMPLES / "lessons/four_queues.py"
    plain = {**os.environ, "FORCE_COLOR": "", "NO_COLOR": ""}
    assert "\x1b" not in run("trace", script, env=plain).stdout
    assert "\x1b[33mtimers\x1b[0m" in run("trace", script, env={**plain, "FORCE_COLOR": "1"}).stdout


@pytest.mark.parametrize("script", sorted(NODE_CASES.glob("*.py")), ids=lambda path: path.stem)
def test_tracing_changes_no_order_that_node_keeps(script, tmp_path):
    semantics = "esm" if script.with_suffix(".mjs").exists() else "commonjs"
    done = run("trace", "-o", tmp_path / "run.json", "--module-semantics", semantics, script)
    exit_file = script.with_suffix(".exit")
    status = int(exit_file.read_text()) if exit_file.exists() else 0
    assert (done.stdout, done.returncode) == (script.with_suffix(".out").read_text(), status)
    writes = trace.load(tmp_path / "run.json").writes
    assert "".join(write.text for write in writes if write.stream == "stdout") == done.stdout


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("script", THIN_SCENARIOS, ids=lambda path: path.stem)
def test_tracing_changes_no_order_of_libuv_s(script, libuv, monkeypatch, capsys):
    def printed():
        runpy.run_path(str(script))["loop"].close()
        return capsys.readouterr().out

    monkeypatch.setenv("PYLIBUV_LIBUV", libuv)
    with trace.record(), trace.warn_blocked(60_000):
        traced = printed()
    assert traced == printed()
