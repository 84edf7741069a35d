// A socket that is piped to two keeps feeding one after the other has closed.
const net = require("net");

const sinks = net.createServer((peer) => peer.on("data", (data) => console.log(`${data}`)));
const front = net.createServer((source) => {
  const [first, second] = [0, 1].map(() => net.connect(sinks.address().port, "127.0.0.1"));
  source.pipe(first);
  source.pipe(second);
  first.on("connect", () => first.destroy()).on("close", () => source.write("go"));
  second.on("close", () => { sinks.close(); front.close(); });
});
sinks.listen(0, "127.0.0.1");
front.listen(0, "127.0.0.1", () => {
  const client = net.connect(front.address().port, "127.0.0.1");
  client.on("data", () => client.end("hello"));
});
