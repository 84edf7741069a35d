// A signal with a listener is an event of the poll phase. The listener does not hold the loop.
const waiting = setTimeout(() => console.log("never"), 100000);
process.on("SIGUSR2", () => console.log("never"));
process.on("SIGTERM", (name, number) => {
  console.log(name, number);
  clearTimeout(waiting);
  setTimeout(() => console.log("timeout"), 0);
  setImmediate(() => console.log("immediate"));
  process.nextTick(() => console.log("tick"));
});
process.kill(process.pid, "SIGTERM");
console.log("sent");
