"""The programs in node/cases/, and the options that each needs."""

import sys

from support.command import ROOT

SCRIPTS = sorted(ROOT.glob("tests/node/cases/[!_]*.py"))
# In real time, a busy machine could make a timer of these due before something that it follows.
IN_VIRTUAL_TIME = {
    "generator_cleanup",
    "net_back_pressure",
    "net_half_open",
    "net_idle_timeout",
    "net_pause_and_resume",
    "net_server_close_waits_for_connections",
    "timer_lists_by_expiry",
}


def options_for(script):
    semantics = "esm" if script.with_suffix(".mjs").exists() else "commonjs"
    is_virtual = script.stem in IN_VIRTUAL_TIME and sys.platform == "linux"
    return ["--module-semantics", semantics, *["--virtual-time"] * is_virtual]
