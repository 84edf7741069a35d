// Sockets that are unref'd let the program end, and their timeouts hold nothing.
const net = require("net");

const server = net.createServer((peer) => {
  server.close();
  peer.unref().setTimeout(60000);
  peer.on("close", () => console.log("never"));
  console.log("connection");
});
server.listen(0, "127.0.0.1", () => {
  const client = net.connect(server.address().port, "127.0.0.1");
  client.unref().resume();
  process.on("exit", () => console.log("exit, destroyed", +client.destroyed));
});
