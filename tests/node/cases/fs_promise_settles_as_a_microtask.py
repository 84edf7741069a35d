# After a file promise, its jobs run ahead of the ticks that they queue; a bad path only rejects.
import shutil
import tempfile

from pylibuv import node

folder = tempfile.mkdtemp()
node.process.on("exit", lambda code: shutil.rmtree(folder))


@node.async_function
async def main():
    await node.fs.promises.stat("a\0b").catch(lambda error: print("rejected"))
    await node.fs.promises.write_file(folder + "/file", "one ")
    await node.fs.promises.append_file(folder + "/file", "two")
    print(await node.fs.promises.read_file(folder + "/file", "utf8"))
    node.set_immediate(lambda: print("immediate"))
    node.next_tick(lambda: print("tick"))
    await node.Promise.resolve()
    print("job")


main()
print("body")
