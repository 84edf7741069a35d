"""Random scripts for both ends of a connection log the same events in the same turns as in Node.

Run as a program, this compares as many scripts as its argument says.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

PLAYERS = Path(__file__).parent / "socket_scripts"
EVENTS = """connect ready data end drain finish pause resume close error written emptied flushed
    ended tick promise immediate""".split()
# With how often each is chosen.
ACTIONS = {
    **dict.fromkeys(["write", "write_cb", "write_shared", "tick", "resume", "listen"], 6),
    **dict.fromkeys(["write_big", "promise", "immediate", "pause", "state"], 4),
    **dict.fromkeys(["write_empty", "end", "end_data", "end_cb", "listen_once"], 2),
    **dict.fromkeys(["destroy", "fail", "close_server"], 1),
}


def random_script(seed):
    chance = random.Random(seed)
    unix = chance.random() < 0.6
    # How much TCP takes at once varies from run to run. And in Node an empty write behind a big
    # one waits for room in the socket, where we leave it out.
    omitted = "write_empty" if unix and chance.random() < 0.6 else "write_big"
    weights = {name: weight for name, weight in ACTIONS.items() if name != omitted}

    def actions(most):
        return chance.choices(list(weights), list(weights.values()), k=chance.randint(0, most))

    def plan():
        reactions = {event: [actions(2) for _ in range(chance.randint(0, 2))] for event in EVENTS}
        # After a resume inside its own pause event, Node's flowing stream says that it is paused.
        reactions["pause"] = [[a for a in some if a != "resume"] for some in reactions["pause"]]
        return {**reactions, "start": [actions(5)]}

    options = {"unix": unix, "half_open": chance.random() < 0.3, "mark": chance.choice([4, 65536])}
    return {**options, "client": plan(), "server": plan()}


def logs_of(command, scripts):
    with tempfile.TemporaryDirectory() as folder:
        given = json.dumps({"scripts": scripts, "path": f"{folder}/socket", "turns": 25})
        return json.loads(subprocess.check_output(command, input=given.encode(), timeout=600))


def differences(count):
    """(seed, our log, Node's log) for each script that differs, in each of three tries."""
    # On Node's own libuv: older ones report the end of a Unix socket a turn sooner.
    python = [sys.executable, "-m", "pylibuv", "--libuv", os.environ["PYLIBUV_TEST_LIBUV"]]
    found = [(seed, None, None) for seed in range(count)]
    for _ in range(3):  # a loaded kernel may deliver a TCP segment a turn late
        seeds = [seed for seed, _, _ in found]
        scripts = [random_script(seed) for seed in seeds]
        ours = logs_of([*python, PLAYERS / "play.py"], scripts)
        nodes = logs_of([os.environ["PYLIBUV_TEST_NODE"], PLAYERS / "play.js"], scripts)
        found = [row for row in zip(seeds, ours, nodes, strict=True) if row[1] != row[2]]
    return found


@pytest.mark.live
def test_random_scripts_match_node():
    assert differences(500)[:1] == []


if __name__ == "__main__":
    import difflib

    found = differences(int(sys.argv[1]))
    for seed, ours, nodes in sorted(found, key=lambda row: len(row[2]))[:5]:
        print(
            seed, *difflib.unified_diff(nodes, ours, "node", "pylibuv", n=30, lineterm=""), sep="\n"
        )
    sys.exit(f"{len(found)} differ" if found else 0)
