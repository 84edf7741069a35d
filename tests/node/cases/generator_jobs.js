// The jobs of each yield, of the end, of a failure, of queued calls and of leaving early.
function count(jobs = 0) {
  if (jobs < 30) queueMicrotask(() => { console.log("job", jobs); count(jobs + 1); });
}
async function* rows(fails) {
  try {
    yield 1;
    await null;
    yield Promise.resolve(2);
    if (fails) throw new Error("failed");
  } finally {
    console.log("finally");
  }
}
async function main() {
  for await (const row of rows()) console.log("row", row);
  try {
    for await (const row of rows(true)) console.log("row", row);
  } catch (error) {
    console.log(error.message);
  }
  for await (const row of rows()) break;
  console.log("left");
  const queued = rows();
  for (let i = 0; i < 2; i++) queued.next().then(({ value }) => console.log("queued", value));
  await queued.return();
  console.log("closed");
}
main();
count();
