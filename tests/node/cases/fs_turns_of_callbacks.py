# With a slow loop, each file operation takes as many turns as it makes requests.
import shutil
import tempfile

from _pool import wait_for_pool

from pylibuv import node

folder = tempfile.mkdtemp()
node.process.on("exit", lambda code: shutil.rmtree(folder))


def end_turn():
    global turn
    wait_for_pool()
    turn += 1
    if turn < 8:
        node.set_immediate(end_turn)


def note(name):
    return lambda *_: lines.append(f"{name} ends in turn {turn}")


turn, lines = 1, []
node.process.on("exit", lambda code: print(*sorted(lines), sep="\n"))
for name, size in ("big", 600 * 1024), ("empty", 0), ("old", 0), ("doomed", 0):
    with open(f"{folder}/{name}", "wb") as file:
        file.write(bytes(size))
node.fs.read_file(folder + "/big", note("read big"))
node.fs.read_file(folder + "/empty", note("read empty"))
node.fs.read_file(folder + "/", note("read folder"))
node.fs.read_file(folder + "/missing", note("read missing"))
node.fs.write_file(folder + "/w1", "x", note("write"))
node.fs.write_file(folder + "/w2", "", note("write nothing"))
node.fs.write_file(folder + "/w3", bytes(600 * 1024), note("write big"))
node.fs.append_file(folder + "/w4", "x", note("append"))
node.fs.readdir(folder + "/", note("readdir"))
node.fs.mkdir(folder + "/new", note("mkdir"))
node.fs.rename(folder + "/old", folder + "/moved", note("rename"))
node.fs.unlink(folder + "/doomed", note("unlink"))
node.fs.mkdir(folder + "/a/b/c", note("mkdir -p"), recursive=True)
node.set_immediate(end_turn)
wait_for_pool()
