"""uvloop brings a libuv of its own; the two copies must not notice each other."""

import pytest

from support.child import output_of

pytestmark = pytest.mark.live

PROGRAM = """
    import asyncio, concurrent.futures, importlib, sys

    modules = [importlib.import_module(name) for name in sys.argv[1:]]

    async def shout(reader, writer):
        writer.write((await reader.readline()).upper())
        writer.close()

    async def work():
        async with await asyncio.start_server(shout, "127.0.0.1", 0) as server:
            port = server.sockets[0].getsockname()[1]
            reader, writer = await asyncio.open_connection("localhost", port)
            writer.write(b"hello\\n")
            reply = await reader.read()
            writer.close()
        child = await asyncio.create_subprocess_exec("sh", "-c", "exit 3")
        package = type(asyncio.get_running_loop()).__module__.partition(".")[0]
        return f"{package} {reply.decode().strip()} {await child.wait()}"

    for module in modules:
        print(module.run(work()))
    with concurrent.futures.ThreadPoolExecutor() as pool:
        print(*pool.map(lambda module: module.run(work()), modules), sep="\\n")
"""


@pytest.mark.parametrize("order", [("uvloop", "pylibuv"), ("pylibuv", "uvloop")])
def test_both_loops_in_turn_and_at_once(order, libuv, monkeypatch):
    monkeypatch.setenv("PYLIBUV_LIBUV", libuv)
    assert output_of(PROGRAM, *order) == [f"{name} HELLO 3" for name in order] * 2
