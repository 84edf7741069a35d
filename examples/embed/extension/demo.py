"""The extension's promises work in an asyncio task and under the Node layer."""

import primes

import pylibuv
from pylibuv import node


async def main():
    print("asyncio:", await primes.count(100_000, 10))


pylibuv.run(main())
node.run(lambda: primes.count(1000, 10).then(lambda count: print("node:", count)))
