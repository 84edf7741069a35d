// A write that the kernel cannot take returns false, and drain comes ahead of its callback.
const fs = require("fs");
const net = require("net");
const os = require("os");

const folder = fs.mkdtempSync(os.tmpdir() + "/case-");
process.on("exit", () => fs.rmSync(folder, { recursive: true }));
const place = process.platform === "win32" ? "//./pipe/" + require("path").basename(folder) : folder;
const server = net.createServer((peer) => {
  server.close();
  let total = 0;
  setTimeout(() => {
    console.log("peer starts to read");
    peer.on("data", (data) => (total += data.length));
  }, 20);
  peer.on("end", () => console.log("received", total));
});
server.listen(place + "/socket", () => {
  const client = net.connect(server.address());
  client.on("connect", () => {
    console.log("small", +client.write("x"));
    console.log("big", +client.write(Buffer.alloc(32 << 20), () => console.log("written")));
    console.log("queued", client.writableLength);
  });
  client.on("drain", () => {
    console.log("drain", client.writableLength);
    client.end();
  });
});
