// An interval to iterate over ends at a break or an abort, and then holds the loop no longer.
const { setInterval: interval } = require("timers/promises");

function count(jobs = 0) {
  if (jobs < 4) queueMicrotask(() => { console.log("job", jobs); count(jobs + 1); });
}
async function main() {
  let beats = 0;
  for await (const value of interval(5, "beat")) {
    console.log(value);
    if (++beats === 2) break;
  }
  const controller = new AbortController();
  setImmediate(() => { controller.abort(); count(); });
  try {
    for await (const value of interval(100000, "never", { signal: controller.signal })) console.log(value);
  } catch (error) {
    console.log(error.name);
  }
  for await (const value of interval(100000, "never", { ref: false })) console.log(value);
}
main();
