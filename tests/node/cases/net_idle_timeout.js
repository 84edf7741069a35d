// A timeout leaves the socket open, and comes again only after more traffic.
const net = require("net");

const server = net.createServer((peer) => {
  server.close();
  peer.pipe(peer);
});
server.listen(0, "127.0.0.1", () => {
  const client = net.connect(server.address().port, "127.0.0.1");
  let count = 0;
  client.on("connect", () => client.setTimeout(150, () => console.log("callback, once")));
  client.on("data", (data) => console.log("data", String(data)));
  client.on("timeout", () => {
    console.log("timeout", ++count);
    if (count === 1) client.write("still open");
    else client.end();
  });
  client.on("close", () => console.log("close"));
});
