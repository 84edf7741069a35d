// A write made while connecting calls back inside the connect event, in its listener's place.
const net = require("net");

const server = net.createServer((peer) => {
  server.close();
  peer.resume();
});
server.listen(0, "127.0.0.1", () => {
  const client = net.connect(server.address().port, "127.0.0.1");
  client.on("connect", () => console.log("listener before"));
  client.write("a", () => console.log("first written"));
  client.write("b", () => console.log("second written"));
  client.on("connect", () => console.log("listener after"));
  client.on("ready", () => console.log("ready"));
  client.end(() => console.log("ended"));
});
