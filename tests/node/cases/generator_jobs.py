# The jobs of each yield, of the end, of a failure, of queued calls and of leaving early.
from contextlib import aclosing

from pylibuv import node


def count(jobs=0):
    if jobs < 30:
        node.queue_microtask(lambda: (print("job", jobs), count(jobs + 1)))


@node.async_function
async def rows(fails=False):
    try:
        yield 1
        await node.Promise.resolve()
        yield node.Promise.resolve(2)
        if fails:
            raise Exception("failed")
    finally:
        print("finally")


@node.async_function
async def main():
    async for row in rows():
        print("row", row)
    try:
        async for row in rows(True):
            print("row", row)
    except Exception as error:
        print(error)
    async with aclosing(rows()) as some:
        async for _ in some:
            break
    print("left")
    queued = rows()
    for _ in range(2):
        anext(queued).then(lambda value: print("queued", value))
    await queued.aclose()
    print("closed")


main()
count()
