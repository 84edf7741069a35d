"""A state machine makes the thin API's calls in any order, from anywhere, with any arguments.

PYLIBUV_TEST_STEPS sets the least number of steps, and PYLIBUV_TEST_SEED the seed.
"""

import contextlib
import gc
import os
import signal
import socket
import sys
import threading
import warnings
from typing import NamedTuple

import pytest
import thin_calls
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from pylibuv import uv
from support.system import IS_WINDOWS, open_descriptors, two_way_pipe

CALLBACK_ACTIONS_PER_STEP = 20


class Boom(Exception):
    pass


# What a refusal may be. Anything else, such as SystemError, is a fault of ours.
REFUSALS = (Boom, OSError, OverflowError, RuntimeError, TypeError, ValueError)


class Action(NamedTuple):
    verb: str
    target: int
    choice: int
    spoil: int  # which argument to replace by junk, and by which; few values do so
    in_callback: "Action | None"


VERBS = [
    *["call"] * 14,
    *["run"] * 5,
    *["make"] * 4,
    *["request", "close", "connect_pair"] * 2,
    *["drop", "cancel", "look", "collect", "fail", "from_thread", "send_signal", "send_handle"],
    *["spawn", "loop_call", "close_loop", "swap_loop", "close_file", "reinit"],
]
ACTION_BYTES = 5


def decode(code):
    """One draw makes an action and those of its callbacks, which keeps a step cheap."""
    if not code:
        return None
    verb, target, choice, high, low = code[:ACTION_BYTES]
    rest = decode(code[ACTION_BYTES:])
    return Action(VERBS[verb % len(VERBS)], target, choice, high * 256 + low, rest)


ACTIONS = st.binary(min_size=3 * ACTION_BYTES, max_size=3 * ACTION_BYTES).map(decode)


QUICK_COMMAND = ["cmd", "/c", "exit"] if IS_WINDOWS else ["true"]


class Meddler:
    """An argument whose conversion runs code, in the middle of the call."""

    def __init__(self, meddle):
        self.meddle = meddle

    def __index__(self):
        self.meddle()
        return 2**30

    def __fspath__(self):
        self.meddle()
        return "other"

    fileno = __index__


class Callback:
    def __init__(self, machine, action):
        self.machine, self.action, self.calls = machine, action, 0

    def __call__(self, *arguments):
        self.calls += 1
        self.machine.in_callback(self.action, arguments)


class ThinApi(RuleBasedStateMachine):
    steps = 0

    def __init__(self):
        super().__init__()
        self.descriptors = open_descriptors()
        self.loops = [uv.Loop(version) for version in uv.BUNDLED_VERSIONS]
        self.handles, self.requests, self.files, self.children = [], [], [], []
        self.promised = []  # callbacks that have to come exactly once
        self.faults = []
        self.subject = None  # the handle whose callback is running
        self.fuel = self.handles_sent = 0
        self.data_fd = os.open("data", os.O_RDWR | os.O_CREAT | os.O_TRUNC)
        self.pty = None

    @rule(action=ACTIONS)
    def step(self, action):
        ThinApi.steps += 1
        self.fuel = CALLBACK_ACTIONS_PER_STEP
        with contextlib.suppress(Boom):
            self.perform(action)
        assert self.faults == []

    def perform(self, action):
        try:
            getattr(self, action.verb)(action)
        except Boom:
            raise
        except REFUSALS as refusal:
            if not str(refusal):
                self.faults.append(refusal)
        except BaseException as fault:
            self.faults.append(fault)

    def in_callback(self, action, arguments):
        self.fuel -= 1
        if action is not None and self.fuel > 0:
            handles = [argument for argument in arguments if isinstance(argument, uv.Handle)]
            self.subject = handles[0] if handles else None
            try:
                self.perform(action)
            finally:
                self.subject = None

    def teardown(self):
        self.fuel = 0
        for loop in self.loops:
            with contextlib.suppress(*REFUSALS):
                loop.close()
            assert loop.closed
        assert all(handle.closed and not handle.active for handle in self.handles)
        assert [callback for callback in self.promised if callback.calls != 1] == []
        for file in self.files:
            file.close()
        for fd in (self.data_fd, *(self.pty or ())):
            os.close(fd)
        for pid in () if IS_WINDOWS else self.children:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, 0)
        assert self.faults == []
        # On Windows a handle that is sent exists in the receiver at once, even if it is never read.
        assert self.descriptors <= (descriptors := open_descriptors())
        assert len(descriptors - self.descriptors) <= self.handles_sent * IS_WINDOWS

    # What arguments are made of

    def loop(self, n):
        return self.loops[-1 - (n % 8 == 0)]

    def handle(self, n, kind=uv.Handle):
        if isinstance(self.subject, kind) and n % 2:
            return self.subject
        recent = [handle for handle in self.handles if isinstance(handle, kind)][-8:]
        if not recent:
            raise Boom
        return recent[n // 2 % len(recent)]

    def address(self, n, kind):
        return "127.0.0.1", self.handle(n, kind).getsockname()[1]

    def file(self, n):
        if n % 2 or not self.files:
            read_end, write_end = os.pipe()
            self.files += [open(read_end, "rb", 0), open(write_end, "wb", 0), open("data", "rb", 0)]
            self.files += [socket.socket(), socket.socket(type=socket.SOCK_DGRAM)]
            self.files += socket.socketpair()
        return self.files[n // 2 % len(self.files)]

    def terminal(self):
        if IS_WINDOWS:
            raise Boom
        self.pty = self.pty or os.openpty()
        return self.pty[1]

    def meddle(self):
        """On a pool thread, while the loop may be running."""
        return [(handle.active, repr(handle)) for handle in list(self.handles)]

    def invoke(self, function, arguments, action, callback=None):
        """`callback`, if it is given and is passed on, must then come exactly once."""
        position, junk = divmod(action.spoil, len(thin_calls.JUNK) + 4)
        if arguments and position % 4 == 3:
            meddler = Meddler(lambda: self.in_callback(action.in_callback, ()))
            arguments[position // 4 % len(arguments)] = [*thin_calls.JUNK, *[meddler] * 4][junk]
        result = function(*arguments)
        if any(argument is callback for argument in arguments) and callback is not None:
            self.promised.append(callback)
        return result

    # The verbs

    def make(self, action):
        kinds = list(thin_calls.CONSTRUCTORS)
        kind = kinds[action.target % len(kinds)]
        callback = Callback(self, action.in_callback)
        arguments = thin_calls.CONSTRUCTORS[kind](self, action.choice, callback)
        self.handles.append(self.invoke(kind, [self.loop(action.choice), *arguments], action))

    def reinit(self, action):
        handle = self.handle(action.target)
        make_arguments = thin_calls.CONSTRUCTORS.get(type(handle), thin_calls.nothing)
        handle.__init__(self.loop(action.choice), *make_arguments(self, action.choice, print))

    def call(self, action):
        handle = self.handle(action.target)
        methods = [
            method
            for kind in type(handle).__mro__
            for method in thin_calls.METHODS.get(kind, {}).items()
            for _ in range(1 if kind is uv.Handle else 3)
        ]
        name, make_arguments = methods[action.choice % len(methods)]
        callback = Callback(self, action.in_callback)
        arguments = make_arguments(self, action.spoil % 251, callback)
        once = callback if name in thin_calls.ONE_SHOT else None
        self.invoke(getattr(handle, name), arguments, action, once)

    def connect_pair(self, action):
        """Chance alone would seldom bring two streams together."""
        loop, callback = self.loop(action.choice), Callback(self, action.in_callback)
        if action.target % 2:
            server, client = uv.TCP(loop), uv.TCP(loop)
            self.handles += [server, client]
            server.bind(thin_calls.LOOPBACK)
            server.listen(lambda *_: self.accept_from(server, callback))
            client.connect(server.getsockname(), callback)
            return
        first, second = two_way_pipe()
        with first, second:
            for end in (first, second):
                self.handles.append(uv.Pipe(loop, ipc=action.choice % 2))
                self.handles[-1].open(end)
                self.handles[-1].read_start(callback)

    def accept_from(self, server, callback):
        self.handles.append(peer := uv.TCP(server.loop))
        server.accept(peer)
        peer.read_start(callback)

    def send_handle(self, action):
        sent = self.handle(action.choice, uv.IOHandle)
        self.handles_sent += 1
        self.handle(action.target, uv.Pipe).write(b"x", send_handle=sent)

    def spawn(self, action):
        loop, callback = self.loop(action.choice), Callback(self, action.in_callback)
        stdio = [None, self.handle(action.target, uv.Pipe) if action.target % 2 else None, None]
        self.handles.append(process := uv.Process(loop, QUICK_COMMAND, callback, stdio=stdio))
        self.children.append(process.pid)

    def request(self, action):
        start = list(thin_calls.REQUESTS)[action.target % len(thin_calls.REQUESTS)]
        callback = Callback(self, action.in_callback)
        arguments = thin_calls.REQUESTS[start](self, action.choice, callback)
        arguments = [self.loop(action.choice), *arguments]
        if start is uv.fs_read and action.spoil % 2:
            action = action._replace(spoil=0)  # a junk size is a valid read of two gigabytes
        self.requests.append(self.invoke(start, arguments, action, callback))

    def cancel(self, action):
        for request in self.requests[-2:]:
            request.cancel()

    def close(self, action):
        callback = Callback(self, action.in_callback)
        self.invoke(self.handle(action.target).close, [callback], action, callback)

    def drop(self, action):
        self.requests.clear()
        self.handles.remove(self.handle(action.target))

    def collect(self, action):
        gc.collect(action.choice % 2)

    def fail(self, action):
        raise Boom

    def look(self, action):
        for thing in (self.handle(action.target), self.loop(action.choice)):
            repr(thing)
            for name in dir(thing):
                with contextlib.suppress(OSError, RuntimeError):
                    if name != "pointer" or action.choice % 16 == 0:
                        getattr(thing, name)

    def close_file(self, action):
        self.file(action.target * 2).close()

    def send_signal(self, action):
        if IS_WINDOWS:  # where each signal that nobody handles ends the process
            signal.signal(signal.SIGBREAK, lambda *_: None)
            signal.raise_signal(signal.SIGBREAK)
        else:
            signal.raise_signal(thin_calls.SIGNALS[action.choice % 2])

    def from_thread(self, action):
        def act():
            with contextlib.suppress(Boom):
                self.in_callback(action.in_callback, ())

        thread = threading.Thread(target=act)
        thread.start()
        thread.join()

    def run(self, action):
        loop, mode = self.loop(action.target), list(uv.RunMode)[action.choice % 3]
        limit = uv.Timer(loop)
        limit.start(lambda _: loop.stop(), action.choice % 8 == 0, 1)
        limit.unref()
        try:
            self.invoke(loop.run, [mode], action)
        finally:
            if not limit.closed:
                limit.close()

    def loop_call(self, action):
        loop, callback = self.loop(action.target), Callback(self, action.in_callback)
        calls = [
            loop.stop,
            loop.update_time,
            loop.metrics_info,
            loop.__init__,
            lambda: loop.walk(lambda handle: callback()),
            lambda: setattr(loop, "exception_handler", callback),
            lambda: setattr(loop, "exception_handler", None),
            lambda: setattr(loop, "track_origins", True),
        ]
        calls[action.choice % len(calls)]()

    def close_loop(self, action):
        if action.choice % 2:
            loop = self.loop(action.target)
            self.loops.append(uv.Loop(uv.BUNDLED_VERSIONS[action.target % 2]))
            loop.close()

    def swap_loop(self, action):
        """Also leaves a loop with an active handle to the garbage collector."""
        self.loops[-2:] = reversed(self.loops[-2:])
        if action.choice % 8 == 0:
            uv.Timer(uv.Loop()).start(print, 0)
            gc.collect()


@pytest.mark.timeout(0 if "PYLIBUV_TEST_STEPS" in os.environ else 300)
def test_no_order_of_calls_crashes_hangs_or_leaks(tmp_path, monkeypatch):
    wanted = int(os.environ.get("PYLIBUV_TEST_STEPS", 3000))
    next_seed = int(os.environ.get("PYLIBUV_TEST_SEED", 0)) << 32
    unraisable = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "unraisablehook", lambda report: unraisable.append(report.exc_type))
    options = settings(
        max_examples=20,
        stateful_step_count=200,
        deadline=None,
        database=None,
        phases=[Phase.generate],  # threads and the kernel make a failure too loose to shrink
        suppress_health_check=list(HealthCheck),
    )
    for version in uv.BUNDLED_VERSIONS:
        uv.Loop(version).close()  # a copy of libuv keeps a pipe from its first loop on
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ResourceWarning)  # the machine drops loops on purpose
        while ThinApi.steps < wanted:
            run_state_machine_as_test(seed(next_seed)(lambda: ThinApi()), settings=options)
            next_seed += 1
    assert [kind for kind in unraisable if not issubclass(kind, REFUSALS)] == []
    print(ThinApi.steps, "steps")
