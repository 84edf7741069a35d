// A reset is an error in a tick, and a close that says so.
const net = require("net");

const server = net.createServer((peer) => {
  server.close();
  peer.once("data", () => peer.resetAndDestroy());
});
server.listen(0, "127.0.0.1", () => {
  const client = net.connect(server.address().port, "127.0.0.1");
  client.write("x");
  client.on("end", () => console.log("never"));
  client.on("error", (error) => {
    console.log("error", error.code);
    setImmediate(() => console.log("immediate"));
  });
  client.on("close", (hadError) => console.log("close", +hadError));
});
