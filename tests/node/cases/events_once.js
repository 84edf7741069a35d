// A promise for the next event: its jobs, an error, and an abort.
const { EventEmitter, once } = require("events");

function count(jobs = 0) {
  if (jobs < 5) queueMicrotask(() => { console.log("job", jobs); count(jobs + 1); });
}
const emitter = new EventEmitter(), controller = new AbortController();
once(emitter, "ready").then((args) => console.log(...args));
emitter.emit("ready", 1, 2);
once(emitter, "other", { signal: controller.signal }).catch((error) => console.log(error.name));
controller.abort();
once(emitter, "other").catch((error) => console.log(error.message));
emitter.emit("error", new Error("broken"));
console.log(emitter.listenerCount("other"), emitter.listenerCount("error"));
count();
