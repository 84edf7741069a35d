"""Plays the socket scripts on stdin, and prints each one's log. play.js is its twin."""

import json
import sys
from functools import partial

from pylibuv import node

given = json.load(sys.stdin)
scripts, path, turns = given["scripts"], given["path"], given["turns"]


def code(error):
    return "failed" if error else "ok"


def play(script, done):
    lines, sockets, turn = [], [], 0

    def log(text):
        if turn <= turns:
            lines.append(f"{turn} {text}".lower())

    def adopt(side, socket):
        def happen(event, detail=""):
            log(f"{side} {event} {detail}")
            if turn <= turns and script[side].get(event):
                for action in script[side][event].pop(0):
                    actions[action]()

        def shared(error):
            log(f"{side} shared {code(error)}")

        def hear(data):
            happen("data", len(data))

        def report(event):
            return lambda error: happen(event, code(error))

        def write(*arguments):
            return lambda: log(f"{side} wrote {socket.write(*arguments)}")

        actions = {
            "write": write("x"),
            "write_empty": lambda: write("", report("emptied"))(),
            "write_shared": lambda: socket.write("yy", shared),
            "write_cb": lambda: write("zzzzz", report("written"))(),
            "write_big": lambda: write(bytes(400_000), report("flushed"))(),
            "end": socket.end,
            "end_data": lambda: socket.end("e"),
            "end_cb": lambda: socket.destroyed or socket.end(report("ended")),
            "destroy": socket.destroy,
            "fail": lambda: socket.destroy(OSError("on purpose")),
            "pause": socket.pause,
            "resume": socket.resume,
            "listen": lambda: socket.on("data", hear),
            "listen_once": lambda: socket.once("data", hear),
            "tick": lambda: node.next_tick(happen, "tick"),
            "promise": lambda: node.Promise.resolve().then(lambda _: happen("promise")),
            "immediate": lambda: node.set_immediate(happen, "immediate"),
            "close_server": lambda: server.close(lambda e=None: log(f"server closed {code(e)}")),
            "state": lambda: log(
                f"{side} {socket.writable_length} {socket.is_paused()} {socket.writable}"
            ),
        }
        for event in "connect", "ready", "end", "drain", "finish", "pause", "resume", "close":
            socket.on(event, partial(happen, event))
        socket.on("error", lambda error: happen("error"))
        sockets.append(socket)
        happen("start")

    def next_turn():
        nonlocal turn
        turn += 1
        if turn <= turns:
            node.set_immediate(next_turn)
            return
        for socket in sockets:
            socket.destroy()
        server.close()
        node.set_immediate(node.set_immediate, done, lines)

    def on_listening():
        place = [path] if script["unix"] else reversed(server.address())
        adopt("client", node.net.connect(*place, **options))

    options = {"allow_half_open": script["half_open"], "high_water_mark": script["mark"]}
    server = node.net.create_server(partial(adopt, "server"), **options)
    server.listen(*([path] if script["unix"] else [0, "127.0.0.1"]), on_listening)
    node.set_immediate(next_turn)


logs = []


def play_next(lines=None):
    if lines is not None:
        logs.append(lines)
    if len(logs) < len(scripts):
        node.set_immediate(play, scripts[len(logs)], play_next)
    else:
        print(json.dumps(logs))


play_next()
