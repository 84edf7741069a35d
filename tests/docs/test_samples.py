"""Each Python sample in the manual runs, and prints what the `text` block after it shows.

A first line such as `# pylibuv --libuv 1.44` names the command that runs the sample.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.unsanitized

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SAMPLE = re.compile(
    r"^```python\n(?P<source>.*?)^```\n(?:\n?```text\n(?P<output>.*?)^```$)?", re.M | re.S
)
# A sample that imports one of these runs with the live tests, which have them installed.
FRAMEWORKS = "aiohttp|anyio|asyncpg|httpx|PySide6|pytest_asyncio|redis|starlette|uvicorn"
THIRD_PARTY = re.compile(rf"^(?:from|import) (?:{FRAMEWORKS})\b", re.M)


def samples():
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        for found in SAMPLE.finditer(text):
            line = text.count("\n", 0, found.start()) + 1
            marks = [pytest.mark.live] if THIRD_PARTY.search(found["source"]) else []
            heading = ["", *re.findall(r"^##+ (.*)", text[: found.start()], re.M)][-1]
            name = f"{page.name}:{line}:{'-'.join(re.findall('[a-z0-9]+', heading.lower()))}"
            yield pytest.param(*found.groups(), id=name, marks=marks)


@pytest.mark.parametrize(("source", "output"), list(samples()))
def test_sample(source, output, tmp_path):
    script = tmp_path / "sample.py"
    script.write_text(source, encoding="utf-8")
    named = re.match(r"# (pylibuv\b.*)", source)
    command = [sys.executable, *(["-m", *shlex.split(named[1])] if named else []), script.name]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    if output is not None:
        assert done.stdout == output
