// An abort ends a read or a write at its next request, and closes a watcher.
const fs = require("fs");
const os = require("os");

const folder = fs.mkdtempSync(os.tmpdir() + "/case-");
process.on("exit", () => fs.rmSync(folder, { recursive: true }));
function soon() {
  const controller = new AbortController();
  process.nextTick(() => controller.abort());
  return { signal: controller.signal };
}
const called = (start) => new Promise((resolve) => start(resolve));
const promised = (promise) => promise.then(() => ({ name: "none" }), (error) => error);

async function main() {
  fs.readFile(__filename, { signal: AbortSignal.abort() }, (error) => console.log("at once", error.name));
  console.log("returned");
  console.log("read", (await called((cb) => fs.readFile(__filename, soon(), cb))).name);
  console.log("write", (await called((cb) => fs.writeFile(folder + "/a", "x", soon(), cb))).name);
  console.log("read", (await promised(fs.promises.readFile(__filename, soon()))).name);
  console.log("append", (await promised(fs.promises.appendFile(folder + "/b", "x", soon()))).name);
  await promised(fs.promises.writeFile(folder + "/c", "x", { signal: AbortSignal.abort() }));
  for (const name of fs.readdirSync(folder)) console.log(name, fs.statSync(`${folder}/${name}`).size);
  await called((cb) => fs.watch(folder, soon()).on("close", cb));
  console.log("watch", (await promised(fs.promises.watch(folder, soon()).next())).name);
}
main();
