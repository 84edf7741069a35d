// With a slow loop, each file operation takes as many turns as it makes requests.
const fs = require("fs");
const os = require("os");

function busy(ms) {
  const end = performance.now() + ms;
  while (performance.now() < end);
}

const folder = fs.mkdtempSync(os.tmpdir() + "/case-");
process.on("exit", () => fs.rmSync(folder, { recursive: true }));

let turn = 1;
function endTurn() {
  busy(40); // ample time for the thread pool
  if (++turn < 8) setImmediate(endTurn);
}
const lines = [];
const note = (name) => () => lines.push(`${name} ends in turn ${turn}`);
process.on("exit", () => console.log(lines.sort().join("\n")));
fs.writeFileSync(folder + "/big", Buffer.alloc(600 * 1024));
for (const name of ["empty", "old", "doomed"]) fs.writeFileSync(`${folder}/${name}`, "");
fs.readFile(folder + "/big", note("read big"));
fs.readFile(folder + "/empty", note("read empty"));
fs.readFile(folder + "/", note("read folder"));
fs.readFile(folder + "/missing", note("read missing"));
fs.writeFile(folder + "/w1", "x", note("write"));
fs.writeFile(folder + "/w2", "", note("write nothing"));
fs.writeFile(folder + "/w3", Buffer.alloc(600 * 1024), note("write big"));
fs.appendFile(folder + "/w4", "x", note("append"));
fs.readdir(folder + "/", note("readdir"));
fs.mkdir(folder + "/new", note("mkdir"));
fs.rename(folder + "/old", folder + "/moved", note("rename"));
fs.unlink(folder + "/doomed", note("unlink"));
fs.mkdir(folder + "/a/b/c", { recursive: true }, note("mkdir -p"));
setImmediate(endTurn);
busy(40);
