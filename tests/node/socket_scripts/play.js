// Plays the socket scripts on stdin, and prints each one's log. play.py is its twin.
const net = require("net");

const { scripts, path, turns } = JSON.parse(require("fs").readFileSync(0, "utf8"));
const code = (error) => (error ? "failed" : "ok");

function play(script, done) {
  const lines = [];
  const sockets = [];
  let turn = 0;
  const log = (text) => turn <= turns && lines.push(`${turn} ${text}`);

  function adopt(side, socket) {
    const plan = script[side];
    const shared = (error) => log(`${side} shared ${code(error)}`);
    const hear = (data) => happen("data", data.length);
    const actions = {
      write: () => log(`${side} wrote ${socket.write("x")}`),
      write_empty: () => log(`${side} wrote ${socket.write("", (e) => happen("emptied", code(e)))}`),
      write_shared: () => socket.write("yy", shared),
      write_cb: () => log(`${side} wrote ${socket.write("zzzzz", (e) => happen("written", code(e)))}`),
      write_big: () =>
        log(`${side} wrote ${socket.write(Buffer.alloc(400000), (e) => happen("flushed", code(e)))}`),
      end: () => socket.end(),
      end_data: () => socket.end("e"),
      end_cb: () => socket.destroyed || socket.end((e) => happen("ended", code(e))),
      destroy: () => socket.destroy(),
      fail: () => socket.destroy(new Error("on purpose")),
      pause: () => socket.pause(),
      resume: () => socket.resume(),
      listen: () => socket.on("data", hear),
      listen_once: () => socket.once("data", hear),
      tick: () => process.nextTick(happen, "tick"),
      promise: () => Promise.resolve().then(() => happen("promise")),
      immediate: () => setImmediate(happen, "immediate"),
      close_server: () => server.close((e) => log(`server closed ${code(e)}`)),
      state: () => log(`${side} ${socket.writableLength} ${socket.isPaused()} ${socket.writable}`),
    };
    function happen(event, detail = "") {
      log(`${side} ${event} ${detail}`);
      if (turn <= turns) for (const action of plan[event]?.shift() ?? []) actions[action]();
    }
    for (const event of ["connect", "ready", "end", "drain", "finish", "pause", "resume", "close"]) {
      socket.on(event, (detail) => happen(event, detail));
    }
    socket.on("error", () => happen("error"));
    sockets.push(socket);
    happen("start");
  }

  function nextTurn() {
    if (++turn <= turns) return setImmediate(nextTurn);
    for (const socket of sockets) socket.destroy();
    server.close();
    setImmediate(() => setImmediate(done, lines));
  }

  const options = { allowHalfOpen: script.half_open, highWaterMark: script.mark };
  const server = net.createServer(options, (socket) => adopt("server", socket));
  const place = script.unix ? { path } : { port: 0, host: "127.0.0.1" };
  server.listen(place, () => {
    if (!script.unix) place.port = server.address().port;
    adopt("client", net.connect({ ...place, ...options }));
  });
  setImmediate(nextTurn);
}

const logs = [];
(function next(lines) {
  if (lines) logs.push(lines);
  if (logs.length < scripts.length) setImmediate(play, scripts[logs.length], next);
  else console.log(JSON.stringify(logs));
})();
