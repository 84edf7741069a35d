// An aborted wait clears its timer, and its outcome takes more jobs than a plain one's.
const { setTimeout: sleep, setImmediate: immediate } = require("timers/promises");

function count(label, jobs = 0) {
  if (jobs < 8) queueMicrotask(() => { console.log(label, jobs); count(label, jobs + 1); });
}
const controller = new AbortController();
const { signal } = controller;
sleep(100000, "", { signal }).catch((error) => console.log(error.name, error.cause.message));
immediate("value", { signal }).then(console.log);
sleep(100000, "", { ref: false }).then(() => console.log("never"));
sleep(1, "", { signal: AbortSignal.abort() }).catch((error) => console.log("at once", error.name));
count("body");
setImmediate(() => {
  controller.abort(new Error("enough"));
  count("aborted");
});
