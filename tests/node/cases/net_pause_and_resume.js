// Data and the end wait while a socket is paused, and flow from the tick after resume.
const fs = require("fs");
const net = require("net");
const os = require("os");

const folder = fs.mkdtempSync(os.tmpdir() + "/case-");
process.on("exit", () => fs.rmSync(folder, { recursive: true }));
const place = process.platform === "win32" ? "//./pipe/" + require("path").basename(folder) : folder;
const server = net.createServer((peer) => {
  server.close();
  peer.pause();
  peer.on("data", (data) => console.log("data", String(data)));
  peer.on("resume", () => console.log("resume"));
  peer.on("end", () => console.log("end"));
  setTimeout(() => {
    process.nextTick(() => console.log("tick before"));
    peer.resume();
    process.nextTick(() => console.log("tick after"));
    Promise.resolve().then(() => console.log("promise"));
  }, 100);
});
server.listen(place + "/socket", () => {
  const client = net.connect(server.address());
  client.end("held");
});
