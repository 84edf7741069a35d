// Listeners run inside abort(), a source's before its followers', and a failure stops none.
const first = new AbortController(), second = new AbortController();
const either = AbortSignal.any([first.signal, second.signal]);
const nested = AbortSignal.any([either]);
const removed = () => console.log("never");
process.on("uncaughtException", (error) => console.log("uncaught", error.message));
nested.addEventListener("abort", () => console.log("nested", nested.reason));
either.addEventListener("abort", (event) => console.log("either", event.type));
second.signal.addEventListener("abort", () => {
  console.log("source", +nested.aborted);
  second.signal.removeEventListener("abort", removed);
  throw new Error("listener");
});
second.signal.addEventListener("abort", removed);
second.abort("why");
first.abort("too late");
console.log("after", either.reason, AbortSignal.any([first.signal]).reason);

AbortSignal.timeout(100000).addEventListener("abort", removed);
const soon = AbortSignal.timeout(5);
soon.addEventListener("abort", () => console.log(soon.reason.name));
setTimeout(() => console.log("end"), 60);
