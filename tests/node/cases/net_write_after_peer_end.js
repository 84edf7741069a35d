// Our side ends a tick after the peer's end; a write from then on is an error.
const net = require("net");

const server = net.createServer((peer) => {
  server.close();
  peer.resume().end();
});
server.listen(0, "127.0.0.1", () => {
  const client = net.connect(server.address().port, "127.0.0.1");
  client.on("end", () => {
    console.log("end, write", +client.write("in time"));
    Promise.resolve().then(() => client.write("late", (error) => console.log("write", error.code)));
  });
  client.on("finish", () => console.log("never"));
  client.on("error", (error) => console.log("error", error.code));
  client.on("close", (hadError) => console.log("close", +hadError));
});
