"""read_files.py FOLDER SIZE LANES [aiofiles] prints files a second, read from asyncio tasks."""

import asyncio
import os
import sys
import time

folder, size, lanes = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
every_path = [os.path.join(folder, name) for name in os.listdir(folder)]

if sys.argv[4:] == ["aiofiles"]:
    import aiofiles

    run = asyncio.run

    async def read_file(path):
        async with aiofiles.open(path, "rb") as file:
            return await file.read()
else:
    from pylibuv import run
    from pylibuv.node.fs.promises import read_file


async def lane(paths):
    for path in paths:
        assert len(await read_file(path)) == size


async def measure():
    for paths in every_path[: len(every_path) // 5], every_path:  # the first run warms up
        began = time.perf_counter()
        await asyncio.gather(*(lane(paths[first::lanes]) for first in range(lanes)))
    print(len(every_path) / (time.perf_counter() - began))


run(measure())
