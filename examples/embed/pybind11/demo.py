"""One alarm rings, one times out, and one is still set when the program ends."""

import asyncio

import alarms

import pylibuv


async def main():
    await alarms.ring_after(10)
    try:
        await asyncio.wait_for(alarms.ring_after(60_000), 0.01)
    except TimeoutError:
        await asyncio.sleep(0.01)
        print("after the time-out:", alarms.count())
    alarms.ring_after(60_000)
    return "the result"


print(pylibuv.run(main()))
print("after the run:", alarms.count())
