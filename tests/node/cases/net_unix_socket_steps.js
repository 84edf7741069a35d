// A Unix socket binds inside listen(), and a missing one fails ahead of immediates.
const fs = require("fs");
const net = require("net");
const os = require("os");

const folder = fs.mkdtempSync(os.tmpdir() + "/case-");
process.on("exit", () => fs.rmSync(folder, { recursive: true }));
const place = process.platform === "win32" ? "//./pipe/" + require("path").basename(folder) : folder;

const server = net.createServer().listen(place + "/socket", () => {
  console.log("listening");
  server.close(() => console.log("closed"));
  server.close((error) => console.log("second close fails", +!!error));
});
console.log("bound", +(server.address() === place + "/socket"));
setImmediate(() => console.log("immediate"));
const client = net.connect(place + "/missing");
client.on("error", (error) => console.log("error", error.code));
client.on("close", (hadError) => console.log("close", +hadError));
