import os

import pytest

from pylibuv import uv
from support.handles import owned
from support.streams import recorder, run_until


@pytest.mark.parametrize(("kind", "name"), [(str, "new"), (os.fsencode, b"new")])
def test_a_folders_events_name_the_entry(loop, tmp_path, kind, name):
    watcher, events = owned(uv.FSEvent(loop)), []
    watcher.start(recorder(events), kind(tmp_path))
    assert watcher.path == kind(tmp_path)
    (tmp_path / "new").write_text("x")
    run_until(loop, lambda: len(events) == 2)
    assert events == [(name, uv.RENAME, None), (name, uv.CHANGE, None)]


def test_a_new_start_moves_the_watch_and_stop_ends_it(loop, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.touch()
    second.touch()
    watcher, names = owned(uv.FSEvent(loop)), []
    watcher.start(pytest.fail, first)
    watcher.start(lambda watcher, name, *rest: (names.append(name), watcher.stop()), second)
    first.write_text("x")
    second.write_text("x")
    assert not loop.run()
    assert (names, watcher.path) == (["second"], None)


def test_a_missing_path_cannot_be_watched_by_event(loop, tmp_path):
    with pytest.raises(FileNotFoundError, match="missing"):
        owned(uv.FSEvent(loop)).start(print, tmp_path / "missing")
    assert not loop.alive


def test_polling_sees_a_file_come_change_and_go(loop, tmp_path):
    path, draft, calls = tmp_path / "file", tmp_path / "draft", []
    watcher = owned(uv.FSPoll(loop))
    watcher.start(recorder(calls), path, 1)
    run_until(loop, lambda: calls)
    for count, text in enumerate(["a", "abc"], 2):
        draft.write_text(text)
        draft.replace(path)
        run_until(loop, lambda text=text: calls[-1][1] and calls[-1][1].st_size == len(text))
        assert len(calls) >= count
    path.unlink()
    run_until(loop, lambda: calls[-1][2])
    shown = [(old and old.st_size, new and new.st_size, type(error)) for old, new, error in calls]
    assert shown[:2] == [(None, None, FileNotFoundError), (None, 1, type(None))]
    assert (1, 3, type(None)) in shown and shown[-1] == (3, None, FileNotFoundError)


def test_restarting_a_poll_during_its_stat_watches_one_path_and_lets_the_loop_close(loop, tmp_path):
    watcher, calls = uv.FSPoll(loop), []
    watcher.unref()
    watcher.start(pytest.fail, tmp_path / "first", 3_600_000)
    watcher.stop()
    watcher.start(recorder(calls), tmp_path / "second", 3_600_000)
    assert not loop.run()
    assert [error.filename for _, _, error in calls] == [str(tmp_path / "second")]
    watcher.close(calls.append)
    loop.close()
    assert calls[-1] is watcher


def test_a_watcher_may_be_restarted_at_once_and_stopped_amid_events(loop, tmp_path):
    def on_event(watcher, name, events, error):
        names.append(name)
        watcher.stop()

    watcher, names = owned(uv.FSEvent(loop)), []
    for _ in range(20):
        watcher.start(on_event, tmp_path)
    for name in "abc":
        (tmp_path / name).touch()
    assert not loop.run()
    assert names == ["a"]
