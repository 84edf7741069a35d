"""The command on Windows, where a redirected stream is in the ANSI code page by default."""

import os
import subprocess
import sys

import pytest

from pylibuv import trace
from support.child import run_python
from support.command import COMMAND, EXAMPLES, write
from support.system import pressing

SCRIPT = """
    from pylibuv import node
    node.set_immediate(print, "caf\\xe9")
    node.next_tick(print, "tick")
"""


def run(*words):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUTF8"}
    done = subprocess.run([*COMMAND, *words], input=b"", capture_output=True, env=environment)
    return done.returncode, done.stdout.decode("ansi"), done.stderr.decode("ansi")


@pytest.fixture
def script(tmp_path):
    return write(tmp_path / "my folder" / "世界 ü.py", SCRIPT)


def test_a_script_is_traced_to_a_file_and_a_page(script):
    saved, page = script.with_suffix(".json"), script.with_suffix(".html")
    status, output, errors = run("trace", "-o", saved, "-o", page, script)
    assert (status, output) == (0, "tick\r\ncafé\r\n"), errors
    loaded = trace.load(saved)
    assert [call.kind for call in loaded.callbacks] == ["main", "tick", "immediate"]
    assert [write.text.strip() for write in loaded.writes if write.text.strip()] == ["tick", "café"]
    assert "ü.py" in page.read_text("utf-8")


def test_compare_tells_same_from_different(script):
    status, output, errors = run("compare", "--runs=2", script)
    assert status == 0, output + errors
    status, output, errors = run("compare", "--runs=2", EXAMPLES / "versions/once_due_timer.py")
    assert (status, "libuv 1.45" in output) == (1, True), output + errors


def test_exec_puts_a_command_on_our_loop_and_ends_as_it_does():
    source = "import asyncio; print(type(asyncio.new_event_loop())); raise SystemExit(7)"
    status, output, _ = run("--asyncio", "--exec", sys.executable, "-c", source)
    assert (status, output) == (7, "<class 'pylibuv.Loop'>\r\n")


@pytest.mark.parametrize("words", [["--libuv=1.44", "--exec"], ["trace", "--exec"], ["watch"]])
def test_what_needs_linux_is_refused_with_the_reason(words):
    status, _, errors = run(*words, str(os.getpid()) if words == ["watch"] else sys.executable)
    assert (status, "Linux" in errors) == (2, True), errors


def test_the_switch_from_code_reports_health_with_its_default_signal():
    done = run_python(
        "import asyncio, pylibuv; pylibuv.activate(health=True); asyncio.run(asyncio.sleep(0))"
    )
    assert (done.returncode, done.stderr.count(": loop ")) == (0, 1), done.stderr


def test_ctrl_break_asks_for_a_health_report(tmp_path):
    script = write(
        tmp_path / "service.py",
        f"""
        import asyncio, ctypes, signal
        async def main():
            reported, report = asyncio.Event(), signal.getsignal(signal.SIGBREAK)
            loop = asyncio.get_running_loop()
            def note(*details):
                report(*details)
                loop.call_soon_threadsafe(reported.set)
            signal.signal(signal.SIGBREAK, note)
            {pressing("BREAK")}
            await reported.wait()
        asyncio.run(main())
        """,
    )
    main = "import sys; from pylibuv.cli import main; sys.exit(main())"
    done = run_python(main, "--health", script, creationflags=subprocess.CREATE_NO_WINDOW)
    assert (done.returncode, done.stderr.count(": loop ")) == (0, 2), done.stderr
