"use strict";
// Only what is in view is drawn, so a long trace costs no more than a short one.
// The program's text reaches the page through textContent alone.

const LANES = ["outside", "timers", "pending", "idle", "prepare", "poll", "check", "close"];
const QUEUES = [
  { title: "ticks", hue: "tick", kinds: ["tick"] },
  { title: "microtasks", hue: "microtask", kinds: ["microtask"] },
  { title: "ready", hue: "check", kinds: ["call_soon", "call_soon_threadsafe", "task step"] },
  { title: "timers", hue: "timers", kinds: ["timeout", "interval", "timer", "call_later"] },
  { title: "immediates", hue: "check", kinds: ["immediate"] },
  { title: "each turn", hue: "idle", kinds: ["idle", "prepare", "check"] },
  { title: "closing", hue: "close", kinds: ["close"] },
  { title: "I/O", hue: "poll", kinds: [] }, // and every other kind
];
const GUTTER = 76, HEAD = 22, LANE = 25, PILL = 19, GAP = 12, CHARACTER = 6.65, LONGEST_LABEL = 26;
const QUEUED_SHOWN = 12, LINES_SHOWN = 200, SOURCE_WINDOW = 1000, PLAY_MS = 700;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const jobOf = ([kind, name, origin, scheduler, scheduled]) => ({
  kind: data.texts[kind], name: data.texts[name], origin: data.places[origin], scheduler, scheduled,
});
const steps = data.steps.map((row, index) => {
  const [time, ran, definition, depth, flags, phase, loop, turn] = row.slice(5);
  return Object.assign(jobOf(row), {
    index, time, ran, definition: data.places[definition], depth, raised: flags & 2,
    phase: data.texts[phase], loop, turn, leaves: time, lines: null,
  });
});
const neverRan = data.neverRan.map((row) =>
  Object.assign(jobOf(row), { index: -1, leaves: row[5] < 0 ? Infinity : row[5] }));
const lines = data.lines.map(([step, text, place, stderr]) => {
  const line = { step, text, place: data.places[place], stderr };
  (steps[step].lines ??= []).push(line);
  return line;
});

const queueOfKind = new Map(QUEUES.flatMap((queue) => queue.kinds.map((kind) => [kind, queue])));
for (const queue of QUEUES) queue.jobs = [];
for (const job of steps.concat(neverRan)) {
  if (job.scheduled >= 0) (queueOfKind.get(job.kind) ?? QUEUES.at(-1)).jobs.push(job);
}
const usedPhases = new Set(steps.map((step) => laneName(step)));
const lanes = usedPhases.has("unknown") ? [...LANES, "unknown"] : LANES;
const severalLoops = new Set(steps.filter(isInTurn).map((step) => step.loop)).size > 1;
const edges = [0]; // where each step begins on the timeline
for (const step of steps) edges.push(edges.at(-1) + labelOf(step).length * CHARACTER + 14 + GAP);

let current = 0, scroll = 0, player = null;

function isInTurn(step) { return step.phase !== "outside"; }
function laneName(step) { return step.phase.split(" ")[0]; }
function hueOf(step) {
  return `hue-${step.kind === "tick" || step.kind === "microtask" ? step.kind : laneName(step)}`;
}
function turnOf(step) {
  if (!isInTurn(step)) return "";
  return `${severalLoops ? `loop ${step.loop}, ` : ""}turn ${count(step.turn)}`;
}
function count(number) { return String(number).replace(/\B(?=(\d{3})+$)/g, ","); }
function placeName(place) { return `${data.files[place[0]][0]}:${place[1]}`; }
function nameOf(job) {
  // What an anonymous callback printed tells more than its name.
  const anonymous = job.name === "<lambda>" || job.name === "print" || job.kind === "output";
  return anonymous && job.lines ? `“${job.lines[0].text}”` : job.name;
}
function labelOf(step) {
  const name = nameOf(step);
  return name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL - 1)}…` : name;
}
function duration(ns) {
  const [size, unit] = ns >= 1e9 ? [1e9, "s"] : ns >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
  return `${(ns / size).toFixed(ns / size < 100 ? 1 : 0)} ${unit}`;
}
// The first index from 0 to `length` at which `reached` holds.
function bisect(length, reached) {
  let low = 0, high = length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (reached(middle)) high = middle; else low = middle + 1;
  }
  return low;
}

function furnish(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
function html(tag, attributes, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}
function svg(tag, attributes, ...children) {
  return furnish(document.createElementNS(byId("timeline").namespaceURI, tag), attributes, children);
}

const viewWidth = () => byId("timeline").clientWidth - GUTTER;
const leftOf = (index) => GUTTER + GAP + edges[index] - scroll;
const widthOf = (index) => edges[index + 1] - edges[index] - GAP;
const middleOf = (step) => HEAD + (lanes.indexOf(laneName(step)) + 0.5) * LANE;

function drawTimeline() {
  const height = HEAD + lanes.length * LANE;
  scroll = Math.max(0, Math.min(scroll, edges.at(-1) + GAP - viewWidth()));
  const first = Math.max(bisect(steps.length, (i) => edges[i + 1] > scroll) - 1, 0);
  const last = bisect(steps.length, (i) => edges[i] > scroll + viewWidth());
  const shown = steps.slice(first, last + 1);
  byId("timeline").setAttribute("height", height);
  byId("timeline").replaceChildren(
    ...turnBands(shown, height),
    ...lanes.map((_, i) => svg("line", {
      class: "lane", x1: 0, x2: "100%", y1: HEAD + i * LANE + 0.5, y2: HEAD + i * LANE + 0.5 })),
    ...shown.slice(1).map(threadTo),
    ...schedulerArrow(steps[current]),
    ...shown.map(pill),
    svg("rect", { class: "gutter", width: GUTTER, height }),
    ...lanes.map((lane, i) => svg("text", {
      class: `phase hue-${lane} ${usedPhases.has(lane) ? "" : "unused"}`,
      x: 12, y: HEAD + (i + 0.5) * LANE + 4,
    }, lane)));
}

function* turnBands(shown, height) {
  for (let from = 0, to = 1; from < shown.length; from = to++) {
    const step = shown[from], title = turnOf(step);
    while (to < shown.length && turnOf(shown[to]) === title) to++;
    const x = leftOf(step.index) - GAP / 2, end = leftOf(shown[to - 1].index + 1) - GAP / 2;
    if (!title) continue;
    if (step.turn % 2) yield svg("rect", { class: "band", x, width: end - x, height });
    yield svg("line", { class: "lane", x1: x, x2: x, y2: height });
    const textX = Math.max(x, Math.min(GUTTER, end - title.length * 7 - 6)) + 6;
    yield svg("text", { class: "turn", x: textX, y: 15 }, title);
  }
}

function threadTo(step) {
  const x = leftOf(step.index), from = middleOf(steps[step.index - 1]);
  return svg("path", {
    class: "thread", d: `M${x - GAP} ${from}h${GAP / 2}V${middleOf(step)}h${GAP / 2}` });
}

function schedulerArrow(step) {
  const cause = steps[step?.scheduler];
  if (!cause) return [];
  const centre = (s) => Math.max(-400, Math.min(leftOf(s.index) + widthOf(s.index) / 2, 8000));
  const [x1, x2] = [centre(cause), centre(step)];
  const [from, to] = [middleOf(cause), middleOf(step)];
  // It leaves and arrives on the sides that face each other, or arches below a shared lane.
  const side = to > from ? -1 : 1, tip = to + side * (PILL / 2 + 1), y2 = tip + side * 5;
  const y1 = from + (to >= from ? 1 : -1) * PILL / 2;
  const bend = to === from ? y1 + 24 : (y1 + y2) / 2;
  const lastBend = to === from ? bend : y2 + side * Math.max(Math.abs(y2 - bend), 12);
  return [
    svg("path", { class: "arrow", d: `M${x1} ${y1}C${x1} ${bend} ${x2} ${lastBend} ${x2} ${y2}` }),
    svg("path", { class: "arrowhead", d: `M${x2} ${tip}l-4 ${side * 7}h8z` }),
  ];
}

function pill(step) {
  const state = step.index === current ? "current" : step.index > current ? "later" : "";
  const x = leftOf(step.index), y = middleOf(step);
  return svg("g",
    { class: `step ${hueOf(step)} ${state} ${step.raised ? "raised" : ""}`, "data-step": step.index },
    svg("title", {}, `${step.kind} ${step.name}`),
    svg("rect", {
      x, y: y - PILL / 2, width: widthOf(step.index), height: PILL, rx: step.depth ? PILL / 2 : 4 }),
    svg("text", { x: x + widthOf(step.index) / 2, y: y + 4, "text-anchor": "middle" }, labelOf(step)));
}

function drawDetail(step) {
  const cause = steps[step.scheduler];
  const fact = (label, ...value) => html("span", {}, html("span", { class: "dim" }, `${label} `), ...value);
  byId("detail").replaceChildren(...[
    html("span", {}, html("span", { class: `pill ${hueOf(step)}` }, step.kind), " ", html("b", {}, step.name)),
    isInTurn(step) ? fact(`${turnOf(step)},`, step.phase) : html("span", { class: "dim" }, "outside the loop"),
    step.origin && fact("scheduled at", placeName(step.origin)),
    cause && fact("by", html("a", { "data-step": cause.index }, labelOf(cause))),
    step.scheduled >= 0 && fact("waited", duration(step.time - step.scheduled)),
    step.ran >= 0 && fact("ran", duration(step.ran)),
    step.raised && html("span", { class: "pill hue-close" }, "raised"),
  ].filter(Boolean));
}

const TOKEN = new RegExp(
  /(#.*)|("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|/.source +
  "\\b(and|as|async|await|class|def|elif|else|except|finally|for|from|if|import|in|is|lambda|" +
  "not|or|raise|return|try|while|with|yield|None|True|False)\\b", "g");

function* highlighted(text) {
  let done = 0;
  for (const match of text.slice(0, 400).matchAll(TOKEN)) {
    yield text.slice(done, match.index);
    yield html("span", { class: match[1] ? "comment" : match[2] ? "string" : "keyword" }, match[0]);
    done = match.index + match[0].length;
  }
  yield text.slice(done);
}

let listing = { file: -1, start: 0, marked: [] };

function drawSource(step) {
  const pane = byId("source");
  const printed = (step.lines ?? []).slice(0, LINES_SHOWN).map((line) => line.place).filter(Boolean);
  const running = step.definition ?? printed[0];
  const focus = running ?? step.origin;
  for (const row of listing.marked.splice(0)) {
    row.className = "";
    delete row.dataset.note;
  }
  if (!focus && listing.file >= 0) return;
  const [file, line] = focus ?? [0, 1];
  if (!data.files[file]) return;
  const start = Math.max(Math.round(line / SOURCE_WINDOW) - 1, 0) * SOURCE_WINDOW;
  if (file !== listing.file || start !== listing.start) {
    const [name, text] = data.files[file];
    const rows = text.slice(start, start + 2 * SOURCE_WINDOW).map((code, i) =>
      html("div", { "data-line": start + i + 1 }, ...highlighted(code)));
    byId("file").textContent = text.length ? name : `${name} (its text was not found)`;
    pane.replaceChildren(html("div", { class: "code" }, ...rows));
    listing = { file, start, rows, marked: [] };
  }
  const mark = (place, style, note) => {
    const row = place?.[0] === file && listing.rows[place[1] - 1 - start];
    if (!row) return null;
    row.classList.add(style, hueOf(step));
    if (note) row.dataset.note = note;
    listing.marked.push(row);
    return row;
  };
  for (const place of printed) mark(place, "printed");
  const origin = mark(step.origin, "scheduled", "◀ scheduled");
  const row = mark(running ?? step.origin, "running", running && "◀ running") ?? origin;
  const top = row ? row.offsetTop - pane.scrollTop : 0;
  if (top < 0 || top > pane.clientHeight - 40) pane.scrollTop += top - pane.clientHeight / 3;
}

function drawQueues(step) {
  const until = steps[step.index + 1]?.time ?? Infinity;
  const shown = QUEUES.filter((queue) => queue.jobs.length);
  byId("queues").replaceChildren(...shown.map((queue) => {
    const chips = [];
    let total = 0;
    for (const job of queue.jobs) {
      if (job.scheduled >= until || job.leaves < until) continue;
      if (++total <= QUEUED_SHOWN) chips.push(chip(job, job.scheduled > step.time));
    }
    const rest = total > QUEUED_SHOWN ? `and ${count(total - QUEUED_SHOWN)} more` : total ? "" : "empty";
    return html("div", { class: `queue hue-${queue.hue}`, "data-queue": queue.title },
      html("h3", {}, queue.title), html("div", {}, ...chips, html("span", { class: "dim" }, rest)));
  }));
}

function chip(job, isNew) {
  const cancelled = job.index < 0 && job.leaves < Infinity;
  const fate = job.index >= 0 ? "" : cancelled ? ", cancelled later" : ", never ran";
  return html("span", {
    class: `pill ${isNew ? "new" : ""} ${cancelled ? "cancelled" : ""}`,
    title: `${job.kind} ${job.name}${job.origin ? `, from ${placeName(job.origin)}` : ""}${fate}`,
    ...(job.index >= 0 && { "data-step": job.index }),
  }, labelOf(job));
}

function drawOutput(step) {
  const end = bisect(lines.length, (i) => lines[i].step > step.index);
  const start = Math.max(end - LINES_SHOWN, 0);
  const pane = byId("output");
  pane.replaceChildren(
    ...(start ? [html("div", { class: "dim" }, `… ${count(start)} earlier lines`)] : []),
    ...lines.slice(start, end).map((line) => html("div", {
      class: `${line.stderr ? "stderr" : ""} ${line.step === step.index ? `now ${hueOf(step)}` : ""}`,
      "data-step": line.step,
    }, line.text)));
  pane.scrollTop = pane.scrollHeight;
}

function go(index) {
  current = Math.max(0, Math.min(index, steps.length - 1));
  const step = steps[current], margin = Math.min(160, viewWidth() / 4);
  byId("position").textContent = step ? `${count(current + 1)} of ${count(steps.length)}` : "no steps";
  if (step) {
    scroll = Math.min(scroll, edges[current] - margin);
    scroll = Math.max(scroll, edges[current + 1] + margin - viewWidth());
    byId("scrubber").value = current;
    for (const draw of [drawDetail, drawSource, drawQueues, drawOutput]) draw(step);
  }
  drawTimeline();
}

// The address names the step, so that it can be shared. Browsers limit how often it may change.
let pendingAddress;
function choose(index) {
  go(index);
  clearTimeout(pendingAddress);
  pendingAddress = setTimeout(() => history.replaceState(null, "", `#${current + 1}`), 300);
}

function turnStart(index) {
  while (index > 0 && turnOf(steps[index - 1]) === turnOf(steps[index])) index--;
  return index;
}
function nextTurn() {
  let index = current;
  while (index < steps.length && turnOf(steps[index]) === turnOf(steps[current])) index++;
  return index;
}
function longest() {
  const ran = (step) => (step.kind === "main" ? -1 : step.ran);
  return steps.reduce((best, step) => (ran(step) > ran(best) ? step : best)).index;
}

function togglePlay() {
  if (player) {
    clearInterval(player);
    player = null;
  } else {
    if (current === steps.length - 1) choose(0);
    player = setInterval(() => (current < steps.length - 1 ? choose(current + 1) : togglePlay()), PLAY_MS);
  }
  byId("play").textContent = player ? "pause" : "play";
}

function find(direction) {
  const wanted = byId("search").value.toLowerCase();
  const has = (text) => text.toLowerCase().includes(wanted);
  byId("search").classList.remove("missing");
  for (let offset = 1; offset <= steps.length; offset++) {
    const step = steps.at((current + direction * offset) % steps.length);
    if (has(step.name) || has(step.kind) || step.lines?.some((line) => has(line.text))) {
      return choose(step.index);
    }
  }
  byId("search").classList.add("missing");
}

const KEYS = new Map(Object.entries({
  ArrowRight: () => choose(current + 1),
  ArrowLeft: () => choose(current - 1),
  ArrowDown: () => choose(nextTurn()),
  ArrowUp: () => choose(turnStart(current - 1)),
  PageDown: () => choose(current + 100),
  PageUp: () => choose(current - 100),
  Home: () => choose(0),
  End: () => choose(steps.length - 1),
  s: () => steps[current].scheduler >= 0 && choose(steps[current].scheduler),
  l: () => choose(longest()),
  " ": togglePlay,
  "/": () => byId("search").select(),
}));

addEventListener("keydown", (event) => {
  if (event.target === byId("search")) {
    if (event.key === "Enter") find(event.shiftKey ? -1 : 1);
    if (event.key === "Escape") event.target.blur();
  } else if (KEYS.has(event.key) && steps.length && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    KEYS.get(event.key)();
  }
});
addEventListener("click", (event) => {
  const target = event.target.closest("[data-step]");
  if (target && getSelection().isCollapsed) choose(Number(target.dataset.step));
});
byId("timeline").addEventListener("wheel", (event) => {
  event.preventDefault();
  scroll += event.deltaX || event.deltaY;
  drawTimeline();
}, { passive: false });
byId("back").onclick = KEYS.get("ArrowLeft");
byId("forward").onclick = KEYS.get("ArrowRight");
byId("play").onclick = togglePlay;
byId("scrubber").max = Math.max(steps.length - 1, 0);
byId("scrubber").oninput = (event) => choose(Number(event.target.value));
addEventListener("resize", drawTimeline);
const followAddress = () => go((parseInt(location.hash.slice(1), 10) || 1) - 1);
addEventListener("hashchange", followAddress);
followAddress();
