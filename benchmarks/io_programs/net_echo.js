// The twin of net_echo.py.
const assert = require("assert");
const net = require("net");

const [size, connections, trips] = process.argv.slice(2).map(Number);
const message = Buffer.alloc(size, "x");

function converse(port, count) {
  return new Promise((resolve) => {
    let received = 0;
    let done = 0;
    const client = net.connect(port, "127.0.0.1", () => client.write(message));
    client.setNoDelay().on("data", (data) => {
      received += data.length;
      if (received !== size) return;
      received = 0;
      if (++done < count) return client.write(message);
      assert(data.equals(message.subarray(size - data.length)));
      resolve(client.end());
    });
  });
}

async function measure() {
  const { port } = server.address();
  let began;
  for (const count of [trips / 5, trips]) {
    began = performance.now();
    await Promise.all(Array.from({ length: connections }, () => converse(port, count)));
  }
  console.log((connections * trips) / ((performance.now() - began) / 1000));
  server.close();
}

const server = net.createServer((peer) => peer.setNoDelay().on("data", (data) => peer.write(data)));
server.listen(0, "127.0.0.1", measure);
