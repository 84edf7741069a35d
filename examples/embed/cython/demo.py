"""Two counts at once, each with its own timer and pool thread."""

import asyncio

import primes

import pylibuv


async def main():
    print(await asyncio.gather(primes.count(100_000, 10), primes.count(1000, 0)))


pylibuv.run(main())
