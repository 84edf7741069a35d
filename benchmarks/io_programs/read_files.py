"""read_files.py FOLDER SIZE LANES WAY prints files a second.

WAY is "async_function" or "task", for fs.promises awaited from either, or "aiofiles".
"""

import asyncio
import os
import sys
import time

import pylibuv
from pylibuv import node

folder, size, lanes, way = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4]
every_path = [os.path.join(folder, name) for name in os.listdir(folder)]


async def read_with_aiofiles(path):
    async with aiofiles.open(path, "rb") as file:
        return await file.read()


async def lane(read_file, paths):
    for path in paths:
        assert len(await read_file(path)) == size


async def measure(read_file, gather):
    for paths in every_path[: len(every_path) // 5], every_path:  # the first run warms up
        began = time.perf_counter()
        await gather(*(lane(read_file, paths[first::lanes]) for first in range(lanes)))
    print(len(every_path) / (time.perf_counter() - began))


def promise_all(*coroutines):
    return node.Promise.all([node.async_function(lambda c: c)(each) for each in coroutines])


if way == "aiofiles":
    import aiofiles

    asyncio.run(measure(read_with_aiofiles, asyncio.gather))
elif way == "task":
    pylibuv.run(measure(node.fs.promises.read_file, asyncio.gather))
else:
    node.run(lambda: promise_all(measure(node.fs.promises.read_file, promise_all)))
