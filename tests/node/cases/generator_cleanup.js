// Leaving a loop early runs the generator's clean-up, even one that awaits.
const { setTimeout: sleep } = require("timers/promises");

async function* rows() {
  try {
    yield 1;
    yield 2;
  } finally {
    await sleep(1);
    console.log("cleaned up");
  }
}
async function main() {
  for await (const row of rows()) break;
  await sleep(60);
  console.log("end");
}
main();
