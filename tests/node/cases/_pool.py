"""Where a JavaScript twin gives the thread pool ample time, a case here waits for it."""

import os
import threading

from pylibuv import node, uv


def wait_for_pool():
    """Blocks the loop until every request made so far is done.

    Workers take requests in order, so none is left once all of them stand at the barrier.
    """
    workers = int(os.environ.get("UV_THREADPOOL_SIZE", 4))
    barrier = threading.Barrier(workers + 1)
    for _ in range(workers):
        uv.queue_work(node.current_loop(), barrier.wait, lambda result, error: None)
    barrier.wait()
