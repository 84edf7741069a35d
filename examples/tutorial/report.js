// A logger that batches its lines. It unrefs its flush, so that it never holds a process open.
const pending = [];

function log(line) {
  if (pending.push(line) === 1) {
    setImmediate(() => console.log(pending.splice(0).join("\n"))).unref();
  }
}

function runJob() {
  setTimeout(() => log("job finished"), 20);
}

log("job started");
setImmediate(runJob);
