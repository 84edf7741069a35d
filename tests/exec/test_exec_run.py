"""`pylibuv --exec`: swapping a program's libuv, and saying when that cannot be done."""

import os
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest

from support import native
from support.command import run, start


def compiled(folder, name, source, *flags):
    (folder / f"{name}.c").write_text(source)
    native.cc(folder / f"{name}.c", *flags, "-o", folder / name)
    return folder / name


def test_the_program_runs_on_the_chosen_libuv_and_keeps_its_status(scenes):
    old, own = (run(*words, "--exec", scenes, "one_turn", "5") for words in (["--libuv=1.44"], []))
    assert (old.stdout, old.stderr, old.returncode) == ("timer check ", "", 5)
    assert (own.stdout, own.stderr, own.returncode) == ("check timer ", "", 5)


def test_children_follow_and_all_after_exec_is_the_command(scenes):
    script = 'read line; echo "$line" "$@"; "$0" version; true'
    done = run("--libuv=1.44", "--exec", "sh", "-c", script, scenes, "--libuv", "-o", input="in\n")
    assert (done.stdout, done.stderr) == ("in --libuv -o\n1.44.2\n", "")


def test_with_no_libuv_to_swap_the_command_takes_our_place():
    with start("--exec", "sh", "-c", "echo $$; kill -PIPE $$") as child:
        assert int(child.stdout.read()) == child.pid
    assert child.returncode == -signal.SIGPIPE


def test_a_path_that_ld_preload_cannot_quote(scenes, tmp_path):
    awkward = shutil.copy(native.bundled_libuv("1.44.2"), tmp_path / "my libuv: old.so")
    done = run("--libuv", awkward, "--exec", scenes, "version")
    assert (done.stdout, done.stderr) == ("1.44.2\n", "")


@pytest.mark.parametrize("words", [["--libuv=1.44"], ["trace"]], ids=str)
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name)
def test_a_signal_to_us_ends_the_program(scenes, words, number):
    with start(*words, "--exec", scenes, "wait_long") as child:
        program = Path("/proc", child.stdout.readline().strip(), "cmdline")
        child.send_signal(number)
        with suppress(OSError):
            while program.read_bytes():  # it is empty once the process has died
                time.sleep(0.01)
        child.communicate()
    assert child.returncode == -number


def test_a_function_without_a_loop_has_a_stand_in(scenes):
    done = run("--libuv=1.44", "--exec", scenes, "loopless")
    assert done.stdout == "0\n"
    assert "libuv 1.44.2 lacks uv_clock_gettime" in done.stderr


def test_no_other_copy_touches_the_loop_for_a_missing_function(scenes):
    done = run("--libuv=1.44", "--exec", scenes, "metrics")
    assert done.stdout == "1\n"
    assert "libuv 1.44.2 lacks uv_metrics_info" in done.stderr
    refused = run("compare", "--exec", scenes, "metrics")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "lacks uv_metrics_info" in refused.stderr


def test_a_function_that_is_newer_than_any_we_know(tmp_path):
    stubs = "void uv_run(void) {} void uv_default_loop(void) {} int uv_future(void) { return 7; }"
    own = compiled(tmp_path, "libuv.so.1", stubs, "-shared", "-fPIC", "-Wl,-soname,libuv.so.1")
    source = """
        int uv_run(void*, int), uv_future(void);
        void* uv_default_loop(void);
        int main(void) { return uv_run(uv_default_loop(), 0) + uv_future(); }
    """
    program = compiled(tmp_path, "program", source, own, f"-Wl,-rpath,{tmp_path}")
    done = run("--libuv=1.50", "--exec", program)
    assert done.returncode == 7
    assert "libuv 1.50.0 lacks uv_future, so any call of that goes to" in done.stderr


@pytest.mark.parametrize("words", [["--libuv=1.44"], ["trace"], ["compare"]], ids=str)
def test_a_static_libuv_is_refused_before_the_program_runs(words, tmp_path):
    source = """
        #include <stdio.h>
        int uv_run(void) { return 0; }
        int uv_loop_init(void) { return 0; }
        int main(void) { return puts("ran") < 0; }
    """
    done = run(*words, "--exec", compiled(tmp_path, "static", source, "-rdynamic"))
    assert (done.returncode, done.stdout) == (2, "")
    assert "has a static libuv" in done.stderr


@pytest.mark.parametrize(
    ("words", "status"), [(["--libuv=1.44"], 3), (["trace"], 3), (["compare"], 2)], ids=str
)
def test_a_program_that_never_calls_libuv(words, status):
    done = run(*words, "--exec", "sh", "-c", "exit 3")
    assert (done.returncode, done.stdout) == (status, "")
    assert "sh never called libuv" in done.stderr


@pytest.mark.live
@pytest.mark.parametrize("linking", [[], ["-static"]], ids=str)
def test_a_real_static_libuv_that_exports_nothing(linking, tmp_path):
    source = "#include <uv.h>\nint main(void) { return uv_run(uv_default_loop(), 0); }"
    flags = native.run_tool("pkg-config", "--libs", "--static", "libuv-static").split()
    done = run("compare", "--exec", compiled(tmp_path, "static", source, *flags, *linking))
    assert done.returncode == 2
    assert "has a static libuv" in done.stderr


def test_what_the_user_preloads_stays(scenes, tmp_path):
    source = '#include <unistd.h>\n__attribute__((constructor)) void hi(void) { write(2, "!", 1); }'
    theirs = compiled(tmp_path, "theirs.so", source, "-shared", "-fPIC", "-w")
    preloads = f"{os.environ.get('LD_PRELOAD', '')} {theirs}".strip()
    done = run(
        "--libuv=1.44", "--exec", scenes, "version", env=os.environ | {"LD_PRELOAD": preloads}
    )
    assert (done.stdout, done.stderr) == ("1.44.2\n", "!!")  # once for us, and once for the program
