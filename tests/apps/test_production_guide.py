"""The commands of docs/production.md, in its order, give what it shows."""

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


def test_the_guide(service, fetch, free_port, tmp_path):
    shutil.copytree(ROOT / "examples/production", tmp_path, dirs_exist_ok=True)
    port, metrics_port = free_port(), free_port()
    guide = re.sub("8000|9100", lambda m: str(port if m[0] == "8000" else metrics_port), GUIDE)
    as_it_was, switched, watch, add_line, with_metrics = re.findall(r"```sh\n(.*)\n```", guide)
    requests, scrape = re.findall(r"```console\n(.*?)```", guide, re.S)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    shell = {
        "cwd": tmp_path,
        "env": os.environ | {"PATH": path, "no_proxy": "*", "TMPDIR": str(tmp_path)},
    }

    def serving(command):
        return service(["bash", "-c", command], **shell)

    def play(session):
        for command, output in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.M):
            # A worker passes its figures on once a second.
            for _ in range(50 if "/metrics" in command else 1):
                done = subprocess.run(command, shell=True, capture_output=True, text=True, **shell)
                if done.stdout == output:
                    break
                time.sleep(0.2)
            assert done.stdout == output

    def stop(server):
        server.terminate()
        assert server.finish() == 0

    with serving(as_it_was) as server:
        assert re.match("served by z?uvloop", fetch(port))
        stop(server)

    with serving(switched) as server:
        fetch(port)
        play(requests)
        server.wait_for("service.py:8 in render_report)")
        assert 'service.py", line 8, in render_report\n    time.sleep(0.3)' in server.log
        with serving(watch.replace("$PID", str(server.pid))) as watcher:
            if sys.version_info < (3, 14):
                watcher.wait_for("watch needs 3.14 or later")
            else:
                watcher.wait_for("utilisation")
                fetch(port, "/report")
                watcher.wait_for("time.sleep(0.3)")
                assert watcher.finish() == 0
                assert "run_asgi" in (tmp_path / "run.html").read_text(encoding="utf-8")
        stop(server)

    subprocess.run(add_line, shell=True, check=True, **shell)
    with serving(with_metrics) as server:
        fetch(port)
        fetch(metrics_port, "/metrics", lambda text: text.count("pylibuv_loop_tasks{") == 2)
        play(scrape)
        stop(server)
