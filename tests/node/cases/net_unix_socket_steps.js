// A Unix socket binds inside listen(), and a missing one fails ahead of immediates.
const fs = require("fs");
const net = require("net");
const os = require("os");

const folder = fs.mkdtempSync(os.tmpdir() + "/case-");
process.on("exit", () => fs.rmSync(folder, { recursive: true }));

const server = net.createServer().listen(folder + "/socket", () => {
  console.log("listening");
  server.close(() => console.log("closed"));
  server.close((error) => console.log("second close fails", +!!error));
});
console.log("bound", +(server.address() === folder + "/socket"));
setImmediate(() => console.log("immediate"));
const client = net.connect(folder + "/missing");
client.on("error", (error) => console.log("error", error.code));
client.on("close", (hadError) => console.log("close", +hadError));
