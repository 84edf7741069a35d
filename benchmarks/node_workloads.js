// The JavaScript side of node_race.py. Each workload has a twin in node_workloads.py.
'use strict';
const assert = require('assert');

// Each callback schedules the next.
const chain = (schedule) => (count, done) => {
  let ran = 0;
  function step() {
    ran += 1;
    if (ran < count) schedule(step);
    else done(ran);
  }
  schedule(step);
};

// All are scheduled, and then all run.
const batch = (schedule) => (count, done) => {
  let ran = 0;
  function step() {
    ran += 1;
    if (ran === count) done(ran);
  }
  for (let i = 0; i < count; i++) schedule(step);
};

function thenChain(count, done) {
  const increment = (value) => value + 1;
  let promise = Promise.resolve(0);
  for (let i = 0; i < count; i++) promise = promise.then(increment);
  promise.then(done);
}

async function awaitLoop(count, done) {
  let total = 0;
  for (let i = 0; i < count; i++) total += await Promise.resolve(1);
  done(total);
}

function timersCleared(count, done) {
  const never = () => assert.fail('a cleared timer fired');
  for (let i = 0; i < count; i++) clearTimeout(setTimeout(never, 1000));
  done(count);
}

function timersFired(count, done) {
  let ran = 0;
  function step() {
    ran += 1;
    if (ran === count) done(ran);
  }
  for (let i = 0; i < count; i++) setTimeout(step, 1);
}

const WORKLOADS = {
  tick_chain: chain(process.nextTick),
  tick_batch: batch(process.nextTick),
  microtask_chain: chain(queueMicrotask),
  microtask_batch: batch(queueMicrotask),
  immediate_chain: chain(setImmediate),
  immediate_batch: batch(setImmediate),
  then_chain: thenChain,
  await_loop: awaitLoop,
  timers_cleared: timersCleared,
  timers_fired: timersFired,
};

// Run the workload `repeats` times, and print the seconds that each run took.
function measure(name, count, repeats) {
  const seconds = [];
  function start() {
    const began = performance.now();
    WORKLOADS[name](count, (result) => {
      seconds.push((performance.now() - began) / 1000);
      assert.strictEqual(result, count);
      if (seconds.length < repeats) setImmediate(start);
      else console.log(JSON.stringify(seconds));
    });
  }
  setImmediate(start);
}

measure(process.argv[2], Number(process.argv[3]), Number(process.argv[4]));
