// After a file promise, its jobs run ahead of the ticks that they queue; a bad path only rejects.
const fs = require("fs");
const os = require("os");

const folder = fs.mkdtempSync(os.tmpdir() + "/case-");
process.on("exit", () => fs.rmSync(folder, { recursive: true }));

async function main() {
  await fs.promises.stat("a\0b").catch(() => console.log("rejected"));
  await fs.promises.writeFile(folder + "/file", "one ");
  await fs.promises.appendFile(folder + "/file", "two");
  console.log(await fs.promises.readFile(folder + "/file", "utf8"));
  setImmediate(() => console.log("immediate"));
  process.nextTick(() => console.log("tick"));
  await null;
  console.log("job");
}
main();
console.log("body");
