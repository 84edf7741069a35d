"""Self-contained HTML pages. The templates, style and script are in `page/`."""

import base64
import hashlib
import json
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from pylibuv.trace._model import Callback, Contents, Job, Location, steps_of
from pylibuv.trace._table import facts, notes
from pylibuv.trace._terminal import printed_lines, visible

_FOLDER = Path(__file__).with_name("page")


def _read(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")


def fill(template: str, **markup: str) -> str:
    return Template(_read(template)).substitute(markup, style=_read("style.css"))


def trace_page(contents: Contents) -> str:
    script = _read("trace.js")
    data = json.dumps(_page_data(contents), separators=(",", ":"))
    return fill(
        "trace.html",
        title=escape(visible(contents.title or "trace")),
        facts=escape(visible(" · ".join(facts(contents)))),
        notes="".join(f"<li>{escape(visible(note))}</li>" for note in notes(contents)),
        data=data.replace("<", "\\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _page_data(contents: Contents) -> dict[str, Any]:
    """Rows of numbers, which `trace.js` names; texts and places are indexes into two tables."""
    texts: dict[str, int] = {}
    places: dict[Location | None, int] = {None: 0}
    labels = contents.file_labels()
    file_numbers = {file: number for number, file in enumerate(labels)}
    steps = steps_of(contents)
    step_of = {
        step.callback.number: index
        for index, step in enumerate(steps)
        if step.callback and not step.resumed
    }

    def text(value: str) -> int:
        return texts.setdefault(value, len(texts))

    def place(location: Location | None) -> int:
        return places.setdefault(location, len(places))

    def job_row(job: Callback | Job, name: str) -> list[Any]:
        scheduler = -1 if job.scheduler is None else step_of.get(job.scheduler, -1)
        scheduled = -1 if job.scheduled is None else job.scheduled
        return [text(job.kind), text(name), place(job.origin), scheduler, scheduled]

    rows: list[list[Any]] = []
    lines: list[list[Any]] = []
    for index, step in enumerate(steps):
        call = step.callback
        if call and not step.resumed:
            row = [*job_row(call, call.name), step.time, call.ran, place(call.definition)]
            row += [call.depth, call.internal + 2 * call.raised]
        else:
            at = place(step.writes[0].location if step.writes else None)
            row = [text(step.kind), text(step.name), 0, -1, -1, step.time, -1, at, 0, 1]
        rows.append([*row, text(step.phase), *((call.loop, call.turn) if call else (0, 0))])
        lines += [
            [index, visible(line), place(write.location), int(write.stream == "stderr")]
            for write in step.writes
            for line in printed_lines(write.text)
        ]
    never_ran = [
        [*job_row(job, job.name), -1 if job.cancelled is None else job.cancelled]
        for job in contents.never_ran
    ]
    return {
        "steps": rows,
        "neverRan": never_ran,
        "lines": lines,
        "texts": list(map(visible, texts)),
        "places": [at and (file_numbers[at.file], at.line) for at in places],
        "files": [
            (visible(label), list(map(visible, printed_lines(contents.sources.get(file, "")))))
            for file, label in labels.items()
        ],
    }
