// The data, as `data.rs` writes it, and lookups in it. Text from the recording only ever becomes `textContent`.

const data = JSON.parse(document.getElementById("data").textContent);
const rows = data.rows.map(([time, event, lane, kind, text]) => ({ time, event, lane, kind, text: data.texts[text] }));
const rowOfEvent = new Map();
const rowOfDecision = new Map();
const findings = [];

// A note comes before the event that it introduces, and has that event's time.
for (let index = rows.length - 2; index >= 0; index--) {
  if (rows[index].kind === "note") rows[index].time = rows[index + 1].time;
}
rows.forEach((row, index) => {
  if (row.event !== null && !rowOfEvent.has(row.event)) rowOfEvent.set(row.event, index);
  // Time runs evenly only within a burst. A long pause takes little more room than a short one.
  const pause = index === 0 ? 0 : Math.max(0, row.time - rows[index - 1].time);
  row.x = index === 0 ? 0 : rows[index - 1].x + 0.35 + Math.log1p(pause / 100);
});
for (const reason of data.reasons) {
  rows[reason.row].reason = reason;
  if (reason.n !== null) rowOfDecision.set(reason.n, reason.row);
  if (reason.tone === "bad" || reason.tone === "doubtful") findings.push(reason.row);
}
const runWidth = Math.max(rows.at(-1)?.x ?? 0, 1);

/** The index of the last item whose key is at most `value`, or -1. */
function lastAtMost(items, value, keyOf) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (keyOf(items[middle]) <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

const rowAt = (x) => Math.max(0, lastAtMost(rows, x, (row) => row.x));
const stateIndexAt = (lane, row) => lastAtMost(lane.states, row, (state) => state[0]);
const rowOfCause = ([event, n]) => (rows[rowOfDecision.get(n)]?.event === event ? rowOfDecision.get(n) : rowOfEvent.get(event));
const causesOf = (index) => (rows[index]?.reason?.because ?? []).map(rowOfCause);
const dateAndClock = (time) => new Date(Math.min(Math.max(time, 0), 253e12)).toISOString().slice(0, -1).split("T");
const clock = (time) => dateAndClock(time)[1];
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function swatch(color) {
  const made = element("span", "swatch");
  made.style.background = `var(--${color})`;
  return made;
}

function rowText(row) {
  const number = row.reason?.n == null ? "" : `#${row.reason.n} `;
  const mark = { decision: "→ ", added: "+ ", removed: "− ", standing: "· " }[row.kind] ?? "";
  return mark + number + row.text;
}

/** The row under the cursor, and the stretch of the run that the lanes show. */
const view = { cursor: 0, from: 0, to: runWidth };

