"""A repeating timer that is slower than its period, in one turn."""

import time

from pylibuv import uv


def on_timer(timer):
    print("timer")
    time.sleep(0.005)


loop = uv.Loop()
uv.Timer(loop).start(on_timer, 0, repeat=1)
print(loop.run(uv.RunMode.ONCE))
