// An abort destroys a socket with an error, and closes a server.
const net = require("net");

const serving = new AbortController(), talking = new AbortController();
const server = net.createServer((peer) => peer.resume());
server.on("close", () => console.log("server closed"));
server.listen({ port: 0, host: "127.0.0.1", signal: serving.signal }, () => {
  const client = net.connect({ port: server.address().port, host: "127.0.0.1", signal: talking.signal });
  client.on("connect", () => {
    talking.abort();
    console.log("destroyed", +client.destroyed);
  });
  client.on("error", (error) => console.log(error.name));
  client.on("close", (hadError) => { console.log("close", +hadError); serving.abort(); });
});
