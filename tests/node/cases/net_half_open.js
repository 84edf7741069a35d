// With allow_half_open a socket can answer after the peer's end.
const net = require("net");

const server = net.createServer({ allowHalfOpen: true }, (peer) => {
  server.close();
  peer.resume().on("end", () => {
    console.log("peer end, writable", +peer.writable);
    setTimeout(() => peer.end("late answer"), 10);
  });
});
server.listen(0, "127.0.0.1", () => {
  const client = net.connect(server.address().port, "127.0.0.1");
  client.end("question", () => console.log("end callback"));
  client.on("finish", () => console.log("finish"));
  client.on("data", (data) => console.log("data", String(data)));
  client.on("end", () => console.log("end"));
  client.on("close", (hadError) => console.log("close", +hadError));
});
