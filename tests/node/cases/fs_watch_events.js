// A new file is a rename and then a change; a watcher's close is a tick.
const fs = require("fs");
const os = require("os");

const folder = fs.mkdtempSync(os.tmpdir() + "/case-");
process.on("exit", () => fs.rmSync(folder, { recursive: true }));

const watcher = fs.watch(folder, (type, name) => {
  console.log(type, name);
  if (type !== "change") return;
  setImmediate(() => console.log("immediate"));
  Promise.resolve().then(() => console.log("promise"));
  watcher.close();
});
watcher.on("close", () => console.log("close"));
fs.writeFileSync(folder + "/new", "x");
