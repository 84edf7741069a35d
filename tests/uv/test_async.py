import threading

import pytest

from pylibuv import uv
from support.handles import owned


def test_another_thread_runs_while_the_loop_waits_and_wakes_it(loop):
    called_on = []
    wake = uv.Async(loop, lambda wake: (called_on.append(threading.get_ident()), wake.close()))
    sender = threading.Timer(0.02, wake.send)
    owned(uv.Timer(loop)).start(lambda timer: sender.start(), 0)
    loop.run()
    sender.join()
    assert called_on == [threading.get_ident()]


def test_a_stopped_handle_ignores_sends(loop):
    calls = []
    wake = owned(uv.Async(loop, calls.append))
    assert (wake.active, loop.alive) == (True, True)
    wake.stop()
    wake.send()
    assert (wake.active, loop.alive) == (False, False)
    owned(uv.Timer(loop)).start(lambda timer: None, 2)
    assert (loop.run(), calls) == (False, [])


def test_senders_that_race_a_close_get_an_error(loop):
    errors = []

    def send_until_closed():
        try:
            while True:
                wake.send()
        except RuntimeError as error:
            errors.append(str(error))

    wake = uv.Async(loop, lambda wake: wake.close())
    senders = [threading.Thread(target=send_until_closed) for _ in range(3)]
    for sender in senders:
        sender.start()
    loop.run()
    loop.close()
    for sender in senders:
        sender.join()
    assert errors == ["the Async handle is closed"] * 3


def test_the_callback_must_be_callable(loop):
    with pytest.raises(TypeError, match="must be callable"):
        uv.Async(loop, None)
