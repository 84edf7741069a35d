"""The order of libuv's phases on each side of 1.45 and 1.48, from `examples/versions/`."""

from pathlib import Path

import pytest

from pylibuv import uv
from support.handles import run_scenario

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "versions"
# What 1.44.2 prints, then 1.48 and later if that differs. True and False are results of `run`.
SCENARIOS = {
    "once_due_timer": ["timer idle prepare check True", "idle prepare check timer True"],
    "nowait_timer_vs_poll": ["timer poll False", "poll timer False"],
    "nowait_timer_from_check": ["check True timer False", "check timer False False"],
    "once_repeating_timer": ["timer timer True", "timer True"],
    "once_waits_for_next_timer": ["timer timer2 False", "timer True"],
    "once_close_in_timer": ["timer close False False", "timer True close False"],
    "default_last_timer": ["prepare check timer prepare check False", "prepare check timer False"],
    "default_stop_in_timer": ["timer idle prepare check True", "timer True"],
    "default_stop_in_check": ["idle check True", "idle check timer True"],
    "default_unref_timer_at_exit": ["idle check False", "idle check timer False"],
    "zero_timer_restart": ["timer timer timer check False", "timer check timer check timer False"],
    "due_sibling_is_active": ["timer active timer2 False", "timer inactive timer2 False"],
    "default_full_lap": ["timer idle prepare poll check close idle prepare check True"],
    "check_before_timer_after_io": ["poll check timer False"],
    "order_within_a_phase": ["timer timer2 idle2 idle async close(B) close(A) False"],
    "dead_or_stopped_loop": ["False True timer False"],
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_order(name, libuv, monkeypatch, capsys):
    monkeypatch.setenv("PYLIBUV_LIBUV", libuv)
    loop = run_scenario(EXAMPLES / f"{name}.py")
    printed = " ".join(capsys.readouterr().out.split())
    assert printed == SCENARIOS[name][0 if loop.libuv_version < (1, 45) else -1]


def test_two_versions_take_turns_in_one_process():
    def noting(name):
        return lambda handle: (logs[handle.loop].append(name), handle.close())

    with uv.Loop(libuv="1.44") as old, uv.Loop(libuv="1.50") as new:
        logs = {old: [], new: []}
        for loop in old, new, old, new:
            uv.Timer(loop).start(noting("timer"), 0)
            uv.Check(loop).start(noting("check"))
            loop.run(uv.RunMode.NOWAIT)
        assert logs == {old: ["timer", "check"] * 2, new: ["check", "timer"] * 2}
