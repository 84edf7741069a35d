"""A stat is asked for while the thread pool's only thread is busy."""

import os
import time

from pylibuv import uv

os.environ["UV_THREADPOOL_SIZE"] = "1"
loop = uv.Loop()
uv.queue_work(loop, lambda: time.sleep(0.3), lambda *_: print("work"))
uv.fs_stat(loop, ".", lambda *_: print("stat"))
loop.run()
