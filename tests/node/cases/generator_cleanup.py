# Leaving a loop early runs the generator's clean-up, even one that awaits.
from pylibuv import node


async def rows():
    try:
        yield 1
        yield 2
    finally:
        await node.sleep(1)
        print("cleaned up")


@node.async_function
async def main():
    async for _ in rows():
        break
    await node.sleep(60)
    print("end")


main()
