"""The coroutines that demo.js awaits."""

import asyncio
import decimal  # an extension module, which a plug-in's Python often cannot load

PRICES = {"tea": "2.40", "cake": "3.10"}


async def price(item):
    await asyncio.sleep(0.01)
    return str(await asyncio.to_thread(decimal.Decimal, PRICES[item]) * 2)
