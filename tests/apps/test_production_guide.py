"""The commands of docs/production.md, in its order, give what it shows."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.live

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/production.md").read_text(encoding="utf-8")


def commands_in(session):
    """Each command, with the output that the guide shows."""
    return re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.M)


def counts_in(metrics):
    return {name: float(count) for name, count in map(str.split, metrics.splitlines())}


def test_the_guide(service, fetch, free_port, tmp_path):
    shutil.copytree(ROOT / "examples/production", tmp_path, dirs_exist_ok=True)
    port, metrics_port = free_port(), free_port()
    guide = re.sub("8000|9100", lambda m: str(port if m[0] == "8000" else metrics_port), GUIDE)
    as_it_was, switched, watch, add_line, with_metrics = re.findall(r"```sh\n(.*)\n```", guide)
    requests, scraping = re.findall(r"```console\n(.*?)```", guide, re.S)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    shell = {
        "cwd": tmp_path,
        "env": os.environ | {"PATH": path, "no_proxy": "*", "TMPDIR": str(tmp_path)},
    }

    def running(command):
        return service(["bash", "-c", command], **shell)

    @contextlib.contextmanager
    def serving(command):
        with running(command) as server:
            for _ in range(2):
                server.wait_for("Application startup complete")
            yield server
            server.terminate()
            assert server.finish() == 0

    def output_of(command):
        return subprocess.run(command, shell=True, capture_output=True, text=True, **shell).stdout

    def counts_added_by(request, answer, scrape):
        before = after = counts_in(output_of(scrape))
        assert output_of(request) == answer
        deadline = time.monotonic() + 10
        while after == before and time.monotonic() < deadline:
            time.sleep(0.1)
            after = counts_in(output_of(scrape))
        return {name: count - before[name] for name, count in after.items()}

    with serving(as_it_was):
        assert re.match("served by z?uvloop", fetch(port))

    with serving(switched) as server:
        for command, output in commands_in(requests):
            assert output_of(command) == output
        server.wait_for("service.py:8 in render_report)")
        assert 'service.py", line 8, in render_report\n    time.sleep(0.3)' in server.log
        with running(watch.replace("$PID", str(server.pid))) as watcher:
            if sys.version_info < (3, 14):
                watcher.wait_for("watch needs 3.14 or later")
            else:
                watcher.wait_for("utilisation")
                fetch(port, "/report")
                watcher.wait_for("time.sleep(0.3)")
                assert watcher.finish() == 0
                assert "run_asgi" in (tmp_path / "run.html").read_text(encoding="utf-8")

    subprocess.run(add_line, shell=True, check=True, **shell)
    with serving(with_metrics):
        fetch(metrics_port, "/metrics", lambda text: text.count("pylibuv_loop_tasks{") == 2)
        # On a busy machine a worker's start is a block too, so only what the request adds can be
        # compared. Such a machine may also hold a worker up meanwhile, and then we ask again.
        (request, answer), (scrape, shown) = commands_in(scraping)
        for _ in range(5):
            if (added := counts_added_by(request, answer, scrape)) == counts_in(shown):
                break
        assert added == counts_in(shown)
