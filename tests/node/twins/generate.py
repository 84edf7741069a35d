"""Random scheduling programs, each written in JavaScript and in Python from one seed.

Two quirks of Node are kept out. At most one tick raises, since Node's own handles add stray
drains after that. And a program in which a tick raises clears no immediate, since that can send
Node into an endless TypeError.
"""

import random
import re
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent

# Each form is (weight, JavaScript, Python). A hole such as <promise> is filled alike in both.
STATEMENTS = [
    (6, "process.nextTick(<tick>)", "node.next_tick(<tick>)"),
    (4, "queueMicrotask(<callback>)", "node.queue_microtask(<callback>)"),
    (
        8,
        "timers[<slot>] = setTimeout(<callback>, <ms>)",
        "timers[<slot>] = node.set_timeout(<callback>, <ms>)",
    ),
    (1, "setTimeout(<callback>, <ms>).unref()", "node.set_timeout(<callback>, <ms>).unref()"),
    (2, *["timers[<slot>] = repeat(<callback>, <ms>, <times>)"] * 2),
    (
        6,
        "immediates[<slot>] = setImmediate(<callback>)",
        "immediates[<slot>] = node.set_immediate(<callback>)",
    ),
    (1, "setImmediate(<callback>).unref()", "node.set_immediate(<callback>).unref()"),
    (2, "clearTimeout(timers[<slot>])", "node.clear_timeout(timers[<slot>])"),
    (2, "clearImmediate(immediates[<slot>])", "node.clear_immediate(immediates[<slot>])"),
    (
        2,
        "allowed('refresh', 5) && timers[<slot>].refresh()",
        "allowed('refresh', 5) and timers[<slot>].refresh()",
    ),
    (2, *["<handles>[<slot>].<ref>()"] * 2),
    (1, "log(<handles>[<slot>].hasRef())", "log(<handles>[<slot>].has_ref())"),
    (4, *["busy(<times>)"] * 2),
    (5, *["<promise>.then(<handler>)"] * 2),
    (3, *["promises[<slot>] = <promise>"] * 2),
    (2, *["resolvers[<slot>](<value>)"] * 2),
    (1, "rejecters[<slot>](new Error('e<id>'))", "rejecters[<slot>](RuntimeError('e<id>'))"),
    (2, *["<async>()"] * 2),
]
PROMISES = [
    (5, *["Promise.resolve(<value>)"] * 2),
    (3, *["promises[<slot>]"] * 2),
    (1, "Promise.reject(new Error('e<id>'))", "Promise.reject(RuntimeError('e<id>'))"),
    (1, "new Promise((resolve) => resolve(<value>))", "Promise(lambda ok, _: ok(<value>))"),
    (1, "timersPromises.setTimeout(<times>, <id>)", "node.sleep(<times>, <id>)"),
    (1, "timersPromises.setImmediate(<id>)", "node.immediate(<id>)"),
]
NESTED_PROMISES = [
    (4, *["<promise>.then(<handler>)"] * 2),
    (1, *["<promise>.then(<handler>, <handler2>)"] * 2),
    (2, *["<promise>.catch(<handler>)"] * 2),
    (2, "<promise>.finally(<handler>)", "<promise>.finally_(<handler>)"),
    (2, *["<async>()"] * 2),
    (1, *["Promise.all([<values>])"] * 2),
    (1, *["Promise.race([<values>])"] * 2),
    (1, *["Promise.any([<values>])"] * 2),
    (1, "Promise.allSettled([<values>])", "Promise.all_settled([<values>])"),
]
VALUES = [(3, "<id>", "<id>")]
NESTED_VALUES = [
    (3, "<promise>", "<promise>"),
    (1, "({ then: (ok) => ok(<value>) })", "SimpleNamespace(then=lambda ok, _: ok(<value>))"),
]
# How a function of each kind may end, and how often.
THROW = ("throw new Error('e<id>')", "raise RuntimeError('e<id>')")
THROW_ONCE = (
    f"if (allowed('tick error', 1)) {THROW[0]}",
    f"if allowed('tick error', 1): {THROW[1]}",
)
RETURN = ("return <value>",) * 2
AWAITS = [
    (3, "log(await <promise>)", "log(await <promise>)"),
    (1, "log(await <value>)", "log(await Promise.resolve(<value>))"),
    (
        2,
        "try { log(await <promise>) } catch (error) { log('catch', error) }",
        "try: log(await <promise>)\n    except Exception as error: log('catch', error)",
    ),
]
# How often a program listens, the listener in each language, and what it logs.
LISTENERS = [
    (0.9, "uncaughtException", "uncaught_exception"),
    (0.7, "unhandledRejection", "unhandled_rejection"),
    (0.7, "rejectionHandled", "rejection_handled"),
    (0.5, "beforeExit", "before_exit"),
    (1.0, "exit", "exit"),
]
CHOICES = {
    "slot": ["0", "1", "2"],
    "ms": ["0", "1", "1", "2", "2.5", "3", "5", "8", "20"],
    "times": ["1", "2", "3"],
    "handles": ["timers", "immediates"],
    "ref": ["ref", "unref", "unref"],
}


class Twins(NamedTuple):
    javascript: str
    python: str
    is_module: bool


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.ids = 0
        self.room = self.random.choice([10, 25, 50])  # for functions with statements
        self.error_rate = self.random.choice([0, 0.05, 0.2])
        self.ticks_raise = self.random.random() < 0.3
        self.statements = [
            (weight * self.random.choice([0, 1, 1, 3]) + 0.1, javascript, python)
            for weight, javascript, python in STATEMENTS
            if not (self.ticks_raise and "clearImmediate" in javascript)
        ]
        self.functions = []

    def pick(self, forms, depth):
        (form,) = self.random.choices(forms, [weight for weight, *_ in forms])
        return self.fill(form[1:], depth)

    def fill(self, pair, depth):
        holes = dict.fromkeys(re.findall(r"<(\w+)>", pair[0]))
        holes = {name: self.hole(name.rstrip("2"), depth + 1) for name in holes}
        return tuple(
            re.sub(r"<(\w+)>", lambda found, side=side: holes[found[1]][side], text)
            for side, text in enumerate(pair)
        )

    def hole(self, name, depth):
        nests = self.room > 0 and depth < 8
        if name in CHOICES:
            return (self.random.choice(CHOICES[name]),) * 2
        if name == "id":
            self.ids += 1
            return (str(self.ids),) * 2
        if name == "promise":
            return self.pick(PROMISES + NESTED_PROMISES * nests, depth)
        if name == "value":
            return self.pick(VALUES + NESTED_VALUES * nests, depth)
        if name == "values":
            values = [self.hole("value", depth) for _ in range(self.random.randrange(4))]
            return tuple(", ".join(value[side] for value in values) for side in (0, 1))
        return self.function(name, depth)

    def function(self, kind, depth, most=4):
        name = f"{kind}{self.hole('id', depth)[0]}"
        self.room -= 1
        lines = [(f"log('{name}', value)",) * 2]
        for _ in range(self.random.randrange(most) if self.room > 0 and depth < 8 else 0):
            awaits = kind == "async" and self.random.random() < 0.6
            lines.append(self.pick(AWAITS if awaits else self.statements, depth))
        if kind == "tick":
            if self.ticks_raise and self.random.random() < 0.3:
                lines.append(self.fill(THROW_ONCE, depth))
        elif kind != "listener" and self.random.random() < self.error_rate:
            lines.append(self.fill(THROW, depth))
        elif kind in ("handler", "async"):
            lines.append(self.fill(RETURN, depth))
        javascript = "".join(f"  {line[0]};\n" for line in lines)
        python = "".join(f"    {line[1]}\n" for line in lines)
        if kind == "async":
            heads = "async function", "@node.async_function\nasync def"
        else:
            heads = "function", "def"
        self.functions.append(
            (
                f"{heads[0]} {name}(value) {{\n{javascript}}}",
                f"{heads[1]} {name}(value=None):\n{python}",
            )
        )
        return name, name

    def listener(self, javascript, python):
        """It logs every event, and does more for the first two."""
        name, _ = self.function("listener", 5, most=3)
        shown = "0" if python == "rejection_handled" else "first"
        return (
            f"process.on('{javascript}', (first) => "
            f"{{ log('{python}', {shown}); allowed('{name}', 2) && {name}(); }})",
            f"node.process.on('{python}', lambda first, *_: "
            f"(log('{python}', {shown}), allowed('{name}', 2) and {name}()))",
        )

    def program(self, is_module):
        body = [self.listener(*names) for rate, *names in LISTENERS if self.random.random() < rate]
        body += [self.pick(self.statements, 0) for _ in range(self.random.randrange(4, 12))]
        if self.random.random() < self.error_rate:
            body.append(self.fill(THROW, 0))
        parts = self.functions + body
        return Twins(
            (HERE / "prelude.js").read_text() + "".join(f"{part[0]};\n" for part in parts),
            (HERE / "prelude.py").read_text() + "".join(f"{part[1]}\n" for part in parts),
            is_module,
        )


def twins(seed):
    return Writer(seed).program(is_module=seed % 5 == 4)
