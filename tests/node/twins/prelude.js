// What every generated program starts with. prelude.py is its twin.
const fs = process.getBuiltinModule?.('fs') ?? require('fs');
const timersPromises = process.getBuiltinModule?.('timers/promises') ?? require('timers/promises');
const busy = (ms) => fs.existsSync(`advance-clock-by-${ms}`);
if (!busy(0)) throw new Error('the clock of clock.c is not loaded');

function show(value) {
  if (value === undefined) return 'none';
  if (Array.isArray(value)) return `[${value.map(show).join(',')}]`;
  if (value instanceof AggregateError) return 'group';
  if (value instanceof TypeError) return 'TypeError';
  if (value instanceof Error) return value.message;
  if (value.status) return `${value.status}:${show(value.reason ?? value.value)}`;
  return String(value);
}
const log = (...words) => fs.writeSync(1, words.map(show).join(' ') + '\n');

const allowances = new Map();
function allowed(name, times) {
  allowances.set(name, (allowances.get(name) ?? 0) + 1);
  return allowances.get(name) <= times;
}

const timers = [0, 1, 2].map(() => setTimeout(() => {}, 1));
timers.forEach(clearTimeout);
const immediates = [0, 1, 2].map(() => setImmediate(() => {}));
immediates.forEach(clearImmediate);
const resolvers = [];
const rejecters = [];
const promises = [0, 1, 2].map(() => new Promise((resolve, reject) => {
  resolvers.push(resolve);
  rejecters.push(reject);
}));

function repeat(callback, ms, times) {
  const interval = setInterval(() => {
    if (--times <= 0) clearInterval(interval);
    callback();
  }, ms);
  return interval;
}

