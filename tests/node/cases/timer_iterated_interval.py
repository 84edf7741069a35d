# An interval to iterate over ends at a break or an abort, and then holds the loop no longer.
from pylibuv import node


def count(jobs=0):
    if jobs < 4:
        node.queue_microtask(lambda: (print("job", jobs), count(jobs + 1)))


@node.async_function
async def main():
    beats = 0
    async for value in node.interval(5, "beat"):
        print(value)
        if (beats := beats + 1) == 2:
            break
    controller = node.AbortController()
    node.set_immediate(lambda: (controller.abort(), count()))
    try:
        async for value in node.interval(100000, "never", signal=controller.signal):
            print(value)
    except node.AbortError as error:
        print(type(error).__name__)
    async for value in node.interval(100000, "never", ref=False):
        print(value)


main()
