"""Record what real Node prints for each program in cases/.

NAME.out and NAME.exit come from the reference Node. NAME.node18.out and
NAME.node10.out are written only when that version runs the case, ends with the
same exit code and prints something else every time.

On Windows it writes only NAME.windows.out, for a case that prints something else
there. The present ones are those of Node 22.22 under Wine. That Node differs
from Node 24 in abort_signals on any system, and process_signal kills it.
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

CASES = Path(__file__).resolve().parent / "cases"
MISSING_FEATURE = re.compile(rb"is not defined|is not a function|Cannot find module|SyntaxError")
ENV = {key: value for key, value in os.environ.items() if not key.startswith("NODE_")}


def observe(node, script, runs):
    """Return (verdict, stdout, exit code); the verdict is None for a usable result."""
    seen = set()
    for _ in range(runs):
        done = subprocess.run(
            [node, script.name], cwd=CASES, env=ENV, capture_output=True, timeout=30
        )
        if MISSING_FEATURE.search(done.stdout + done.stderr):
            return "unsupported", None, None
        seen.add((done.stdout, done.returncode))
        if len(seen) > 1:
            return "unstable", None, None
    return None, *seen.pop()


def store(path, content):
    if content is None:
        path.unlink(missing_ok=True)
    else:
        path.write_bytes(content)


def record(script, reference, older, runs):
    """Record one case and report whether the reference result was usable."""
    verdict, expected, code = observe(reference, script, runs)
    if verdict:
        print(script.stem, f"NOT RECORDED: {verdict}", flush=True)
        return False
    if os.name == "nt":
        differs = expected != script.with_suffix(".out").read_bytes()
        store(script.with_suffix(".windows.out"), expected if differs else None)
        print(script.stem, "differs" if differs else "same", flush=True)
        return True
    store(script.with_suffix(".out"), expected)
    store(script.with_suffix(".exit"), b"%d\n" % code if code else None)

    notes = []
    for label, node in older.items():
        if label == "node10" and script.suffix == ".mjs":  # it would load as CommonJS
            verdict, output, old_code = "unsupported", None, None
        else:
            verdict, output, old_code = observe(node, script, runs)
        if not verdict and old_code != code:
            verdict = "other-exit-code"
        verdict = verdict or ("same" if output == expected else "differs")
        store(script.with_suffix(f".{label}.out"), output if verdict == "differs" else None)
        notes.append(f"{label}={verdict}")
    print(script.stem, *notes, flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--node", required=True, metavar="PATH", help="the reference, Node 24")
    parser.add_argument("--node18", metavar="PATH")
    parser.add_argument("--node10", metavar="PATH")
    parser.add_argument("--runs", type=int, default=20, help="runs that must agree (default 20)")
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every case")
    args = parser.parse_args()

    scripts = {p.stem: p for p in sorted(CASES.iterdir()) if p.suffix in (".js", ".mjs")}
    if unknown := [name for name in args.names if name not in scripts]:
        parser.error(f"no such case: {', '.join(unknown)}")
    older = {label: node for label in ("node18", "node10") if (node := getattr(args, label))}
    results = [record(scripts[name], args.node, older, args.runs) for name in args.names or scripts]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
