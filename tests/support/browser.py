"""Headless Chromium, driven through its debugging pipe."""

import base64
import itertools
import json
import os
import shutil
import subprocess

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe"),
]

# Those for which the browser has an action of its own.
KEY_CODES = {"Tab": 9, " ": 32}


class Browser:
    def __init__(self, profile):
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        assert program, "this test needs chromium on PATH"
        flags = [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        # It reads commands on descriptor 3 and answers on 4.
        redirect = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
        self.process = subprocess.Popen(
            ["sh", "-c", redirect, "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.numbers, self.unread, self.events, self.session = itertools.count(1), b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")

    def close(self):
        self.process.stdin.close()  # which ends it
        self.process.wait(60)
        self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.unread:
            chunk = self.process.stdout.read1()
            assert chunk, "Chromium has ended"
            self.unread += chunk
        message, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(message)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        number = next(self.numbers)
        request = {"id": number, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (answer := self.receive()).get("id") != number:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def heard(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, path, width=1200, height=720, scale=1, scheme="light"):
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        preference = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[preference])
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.heard("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        nodes = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{nodes}.map((node) => node.textContent)")

    def press(self, *keys):
        for key in keys:
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            self.call("Input.dispatchKeyEvent", type="keyDown", text=key * (len(key) == 1), **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def box(self, selector):
        node = f"document.querySelector({json.dumps(selector)})"
        return self.evaluate(f"{node}.getBoundingClientRect().toJSON()")

    def click(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).scrollIntoView(false)")
        box = self.box(selector)
        self.drag("mouse", box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, 0)

    def drag(self, pointer, x, y, distance):
        moves = [(1, x + distance * part / 6) for part in range(1, 7) if distance]
        for stage, at in [(0, x), *moves, (2, x + distance)]:
            if pointer == "touch":
                kind = ("touchStart", "touchMove", "touchEnd")[stage]
                points = [{"x": at, "y": y}] * (stage < 2)
                self.call("Input.dispatchTouchEvent", type=kind, touchPoints=points)
            else:
                kind = ("mousePressed", "mouseMoved", "mouseReleased")[stage]
                button = {"button": "left", "buttons": int(stage < 2), "clickCount": 1}
                self.call("Input.dispatchMouseEvent", type=kind, x=at, y=y, **button)

    def go_back(self):
        moved = "new Promise((done) => { addEventListener('popstate', done); history.back(); })"
        self.call("Runtime.evaluate", expression=moved, awaitPromise=True)

    def problems(self):
        return self.heard(
            "Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening"
        )

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
