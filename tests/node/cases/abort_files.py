# An abort ends a read or a write at its next request, and closes a watcher.
import os
import shutil
import tempfile

from pylibuv import node
from pylibuv.node import fs

folder = tempfile.mkdtemp()
node.process.on("exit", lambda code: shutil.rmtree(folder))


def soon():
    controller = node.AbortController()
    node.next_tick(controller.abort)
    return {"signal": controller.signal}


def name(error=None, *_):
    return type(error).__name__


def called(start):
    return node.Promise(lambda resolve, _: start(lambda *args: resolve(name(*args))))


async def next_of(events):
    return await anext(events)


@node.async_function
async def main():
    aborted = node.AbortSignal.abort()
    fs.read_file(__file__, lambda error, _: print("at once", name(error)), signal=aborted)
    print("returned")
    print("read", await called(lambda cb: fs.read_file(__file__, cb, **soon())))
    print("write", await called(lambda cb: fs.write_file(folder + "/a", "x", cb, **soon())))
    print("read", await fs.promises.read_file(__file__, **soon()).catch(name))
    print("append", await fs.promises.append_file(folder + "/b", "x", **soon()).catch(name))
    await fs.promises.write_file(folder + "/c", "x", signal=aborted).catch(name)
    for file in sorted(os.listdir(folder)):
        print(file, os.path.getsize(f"{folder}/{file}"))
    await called(lambda cb: fs.watch(folder, **soon()).on("close", cb))
    print(
        "watch", await node.async_function(next_of)(fs.promises.watch(folder, **soon())).catch(name)
    )


main()
