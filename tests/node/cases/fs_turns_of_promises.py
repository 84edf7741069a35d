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
node.fs.promises.read_file(folder + "/big").catch(repr).then(note("read big"))
node.fs.promises.read_file(folder + "/empty").catch(repr).then(note("read empty"))
node.fs.promises.read_file(folder + "/").catch(repr).then(note("read folder"))
node.fs.promises.read_file(folder + "/missing").catch(repr).then(note("read missing"))
node.fs.promises.write_file(folder + "/w1", "x").catch(repr).then(note("write"))
node.fs.promises.write_file(folder + "/w2", "").catch(repr).then(note("write nothing"))
node.fs.promises.write_file(folder + "/w3", bytes(600 * 1024)).catch(repr).then(note("write big"))
node.fs.promises.append_file(folder + "/w4", "x").catch(repr).then(note("append"))
node.fs.promises.readdir(folder + "/").catch(repr).then(note("readdir"))
node.fs.promises.mkdir(folder + "/new").catch(repr).then(note("mkdir"))
node.fs.promises.rename(folder + "/old", folder + "/moved").catch(repr).then(note("rename"))
node.fs.promises.unlink(folder + "/doomed").catch(repr).then(note("unlink"))
node.fs.promises.mkdir(folder + "/a/b/c", recursive=True).catch(repr).then(note("mkdir -p"))
node.set_immediate(end_turn)
wait_for_pool()
