import asyncio
import contextvars
import os
import threading
from pathlib import Path

import pytest

import pylibuv
from pylibuv import node, uv
from pylibuv.node import fs
from support.child import output_of
from support.system import open_descriptors


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["callback", "promise"])
def call(request, loop):
    """Runs a call of `fs` in one of its two forms, and returns its result or raises its error."""

    def run(name, *args, **options):
        ends = []

        def main():
            if request.param == "callback":
                getattr(fs, name)(*args, lambda *end: ends.append(end), **options)
            else:
                getattr(fs.promises, name)(*args, **options).then(
                    lambda result: ends.append((None, result)),
                    lambda error: ends.append((error, None)),
                )

        node.run(main, loop=loop)
        [(error, result)] = ends
        if error is not None:
            raise error
        return result

    return run


@pytest.mark.parametrize("size", [0, 1, 512 * 1024, 1_200_000])
def test_what_is_written_is_read_back(call, size):
    data = os.urandom(size)
    assert call("write_file", Path("file"), data) is None
    assert call("read_file", b"file") == Path("file").read_bytes() == data


def test_text_flags_and_modes(call):
    call("write_file", "file", "old and longer", mode=0o600)
    call("write_file", "file", "é", encoding="latin-1")
    call("append_file", "file", memoryview(b"a-b-")[::2])
    with pytest.raises(FileExistsError):
        call("write_file", "file", "lost", flag="wx")
    assert call("read_file", "file", encoding="latin-1") == "éab"
    with pytest.raises(UnicodeDecodeError):
        call("read_file", "file", encoding="utf-8")
    assert os.stat("file").st_mode & 0o777 == 0o600


def test_a_file_of_unknown_size_is_read_to_its_end(call):
    os.mkfifo("fifo")
    data = os.urandom(200_000)
    writer = threading.Thread(target=Path("fifo").write_bytes, args=[data])
    writer.start()
    assert call("read_file", "fifo") == data
    writer.join()


def test_stats(call):
    Path("file").write_text("abc")
    os.symlink("file", "link")
    os.utime("file", (1, 2.5))
    stats = call("stat", "link")
    assert (stats.size, stats.st_size, stats.mtime_ms, stats.is_file()) == (3, 3, 2500, True)
    assert call("lstat", "link").is_symbolic_link() and call("stat", ".").is_directory()
    assert not hasattr(stats, "colour")


def test_folders(call):
    assert call("mkdir", "a") is None
    assert call("mkdir", "a/b/c/", recursive=True) == "a/b"
    assert call("mkdir", "a/b", recursive=True) is None
    Path("a/file").touch()
    os.symlink("nowhere", "dangling")
    for path, error in [("a/file", FileExistsError), ("dangling/x", NotADirectoryError)]:
        with pytest.raises(error):
            call("mkdir", path, recursive=True)
    call("rename", "a/file", "a/a")
    assert (call("readdir", "a"), call("readdir", b"a/b")) == (["a", "b"], [b"c"])
    call("unlink", "a/a")
    call("rmdir", "a/b/c")
    assert [*Path("a").rglob("*")] == [Path("a/b")]


def test_failures_name_the_path_and_leave_no_descriptor(call):
    call("stat", ".")
    before = open_descriptors()
    with pytest.raises(FileNotFoundError, match="missing"):
        call("read_file", "missing")
    with pytest.raises(IsADirectoryError, match=r"'\.'"):
        call("read_file", ".")
    with pytest.raises(OSError, match="no space.*/dev/full"):
        call("write_file", "/dev/full", "x")
    assert open_descriptors() == before


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda: fs.read_file("file", None), TypeError),
        (lambda: fs.read_file(3.5, print), TypeError),
        (lambda: fs.read_file("file", print, encoding="none such"), LookupError),
        (lambda: fs.write_file("file", 3, print), TypeError),
        (lambda: fs.write_file("file", "x", print, flag="r"), ValueError),
        (lambda: fs.watch("missing"), FileNotFoundError),
    ],
)
def test_a_bad_argument_raises_at_the_call_and_touches_nothing(loop, misuse, error):
    node.run(lambda: pytest.raises(error, misuse), loop=loop)
    assert os.listdir() == []


def test_a_callback_runs_in_the_context_of_its_call(loop):
    variable, seen = contextvars.ContextVar("variable"), []

    def main():
        for value in "ab":
            variable.set(value)
            fs.write_file(value, "", lambda *end, value=value: seen.append(value + variable.get()))

    node.run(main, loop=loop)
    assert sorted(seen) == ["aa", "bb"]


def test_asyncio_tasks_await_files_and_iterate_over_changes():
    async def main():
        changes = fs.promises.watch(".")
        first = asyncio.ensure_future(anext(changes))
        await asyncio.sleep(0)
        await asyncio.gather(fs.promises.write_file("a", "aa"), fs.promises.stat("."))
        events = [await first, await anext(changes)]
        await changes.aclose()
        asyncio.get_running_loop().uv.walk(pytest.fail)
        with pytest.raises(FileNotFoundError):
            await fs.promises.stat("missing")
        return events, await fs.promises.read_file("a", "utf-8")

    assert pylibuv.run(main()) == ([("rename", "a"), ("change", "a")], "aa")


def test_an_unrefd_watcher_lets_the_program_end(loop):
    watchers = []
    node.run(lambda: watchers.append(fs.watch(".", pytest.fail).unref()), loop=loop)
    assert not loop.alive
    watchers[0].close()


@pytest.mark.parametrize("turns", range(4))
def test_closing_the_loop_at_any_step_leaves_no_file_open(libuv, turns):
    with uv.Loop(libuv) as first:  # libuv keeps a pipe from its first loop on
        node.attach(first)  # this closes the implicit loop, if an earlier test has made one
    before = open_descriptors()
    with uv.Loop(libuv) as loop:
        node.attach(loop)
        for _ in range(20):
            fs.read_file(__file__, lambda error, data: None)
        for _ in range(turns):
            loop.run(uv.RunMode.ONCE)
    assert open_descriptors() == before


def test_more_reads_at_once_than_the_process_has_descriptors():
    source = """
        import resource, sys
        from pylibuv import node
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        paths = [sys.argv[1]] * 1000 + ["bad\\0path"] * 2000 + [sys.argv[1]]
        reads = node.Promise.all_settled(map(node.fs.promises.read_file, paths))
        reads.then(lambda ends: print(sum(end.status == "fulfilled" for end in ends)))
        node.run()
    """
    assert output_of(source, __file__) == ["1001"]


@pytest.mark.parametrize("size", [0, 1, 512 * 1024, 512 * 1024 + 1])
def test_a_task_reads_files_on_either_side_of_the_size_that_takes_one_job(size):
    Path("file").write_bytes(data := os.urandom(size))

    async def main():
        before = open_descriptors()
        assert await fs.promises.read_file("file") == data
        assert await fs.promises.read_file("/proc/version") == Path("/proc/version").read_bytes()
        with pytest.raises(IsADirectoryError):
            await fs.promises.read_file(".")
        with pytest.raises(FileNotFoundError, match="missing"):
            await fs.promises.read_file("missing")
        assert open_descriptors() == before

    pylibuv.run(main())
