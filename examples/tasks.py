"""Three asyncio tasks, of which one fails, to look at in a trace."""

import asyncio
import contextlib

PRICES = {1: 40, 3: 25}


async def order(number, shop_opens):
    await shop_opens.wait()
    await asyncio.sleep(0)
    return PRICES[number]


async def main():
    shop_opens = asyncio.Event()
    orders = [asyncio.create_task(order(n, shop_opens), name=f"order-{n}") for n in (1, 2, 3)]
    await asyncio.sleep(0)
    shop_opens.set()
    for task in orders:
        with contextlib.suppress(KeyError):
            await task


asyncio.run(main())
