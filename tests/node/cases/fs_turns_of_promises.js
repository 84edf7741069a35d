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
fs.promises.readFile(folder + "/big").catch(() => {}).then(note("read big"));
fs.promises.readFile(folder + "/empty").catch(() => {}).then(note("read empty"));
fs.promises.readFile(folder + "/").catch(() => {}).then(note("read folder"));
fs.promises.readFile(folder + "/missing").catch(() => {}).then(note("read missing"));
fs.promises.writeFile(folder + "/w1", "x").catch(() => {}).then(note("write"));
fs.promises.writeFile(folder + "/w2", "").catch(() => {}).then(note("write nothing"));
fs.promises.writeFile(folder + "/w3", Buffer.alloc(600 * 1024)).catch(() => {}).then(note("write big"));
fs.promises.appendFile(folder + "/w4", "x").catch(() => {}).then(note("append"));
fs.promises.readdir(folder + "/").catch(() => {}).then(note("readdir"));
fs.promises.mkdir(folder + "/new").catch(() => {}).then(note("mkdir"));
fs.promises.rename(folder + "/old", folder + "/moved").catch(() => {}).then(note("rename"));
fs.promises.unlink(folder + "/doomed").catch(() => {}).then(note("unlink"));
fs.promises.mkdir(folder + "/a/b/c", { recursive: true }).catch(() => {}).then(note("mkdir -p"));
setImmediate(endTurn);
busy(40);
