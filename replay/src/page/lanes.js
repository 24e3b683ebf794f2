// The overview of the whole run, and a lane for each pane that exists in the stretch that is shown.

const LANE_HEIGHT = 22;
const AXIS_HEIGHT = 20;
const NAME_WIDTH = 96;
const RIGHT_MARGIN = 150;
const MAX_LANES = 200;
const BANDS = {
  shell: "shell", unbound: "no conversation known", idle: "idle", submitted: "Enter, no turn yet", turn: "turn",
  blocked: "blocked", lost: "signal lost", down: "down", outage: "no daemon",
};

let shownLanes = [];
let colors = {};

/** A canvas cannot use the style sheet's variables, so each is resolved on an element. */
function readColors() {
  const probe = document.body.appendChild(element("span"));
  for (const name of [...Object.keys(BANDS), "page", "panel", "line", "text", "dim", "accent", "good", "doubtful", "bad"]) {
    probe.style.color = `var(--${name})`;
    colors[name] = getComputedStyle(probe).color;
  }
  colors.plain = colors.text;
  probe.remove();
}

function clearCanvas(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

function box(pen, color, left, top, width, height) {
  pen.fillStyle = colors[color];
  pen.fillRect(left, top, width, height);
}

function write(pen, color, text, left, middle) {
  pen.fillStyle = colors[color];
  pen.fillText(text, left, middle);
}

const plotWidth = () => Math.max(byId("lanes").clientWidth - NAME_WIDTH - Math.min(RIGHT_MARGIN, innerWidth / 8), 50);
const toPixel = (x, width) => NAME_WIDTH + ((x - view.from) / (view.to - view.from)) * width;
const fromPixel = (pixel) => view.from + ((pixel - NAME_WIDTH) / plotWidth()) * (view.to - view.from);

function drawOverview() {
  const pen = clearCanvas(byId("overview"), 18);
  const width = plotWidth();
  const pixelOf = (x) => NAME_WIDTH + (x / runWidth) * width;
  write(pen, "dim", "whole run", 0, 8);
  box(pen, "shell", NAME_WIDTH, 3, width + 2, 10);
  for (const index of findings) box(pen, rows[index].reason.tone, pixelOf(rows[index].x), 5, 2, 6);
  pen.strokeStyle = colors.accent;
  pen.lineWidth = 2;
  pen.strokeRect(pixelOf(view.from), 2, pixelOf(view.to) - pixelOf(view.from) + 2, 12);
}

function drawLanes() {
  const [first, last] = [rowAt(view.from), Math.min(rowAt(view.to) + 1, rows.length - 1)];
  const existsHere = (lane) => {
    const [start, end] = [stateIndexAt(lane, first), stateIndexAt(lane, last)];
    return end > start || (start >= 0 && lane.states[start][1] !== null);
  };
  const existing = data.lanes.filter(existsHere);
  shownLanes = existing.slice(0, MAX_LANES);
  const leftOut = existing.length - shownLanes.length;
  const height = AXIS_HEIGHT + (shownLanes.length + (leftOut ? 1 : 0)) * LANE_HEIGHT + 2;
  const pen = clearCanvas(byId("lanes"), height);
  const width = plotWidth();
  const pixelOf = (index) => Math.min(Math.max(toPixel(rows[index].x, width), NAME_WIDTH), NAME_WIDTH + width);
  const tops = new Map(shownLanes.map((lane, position) => [lane, AXIS_HEIGHT + position * LANE_HEIGHT]));

  drawAxis(pen, width, height);
  for (const [lane, top] of tops) {
    write(pen, "text", lane.name.length > 14 ? `${lane.name.slice(0, 13)}…` : lane.name, 0, top + LANE_HEIGHT / 2);
    drawBands(pen, lane, top, first, last, pixelOf);
  }
  if (leftOut) write(pen, "dim", `${count(leftOut, "more pane")}: zoom in`, 0, height - LANE_HEIGHT / 2);
  drawMarks(pen, tops, first, last, width, height);
  drawCursor(pen, tops, width, height);
}

function drawAxis(pen, width, height) {
  for (let pixel = NAME_WIDTH; pixel < NAME_WIDTH + width; pixel += 150) {
    const row = rows[Math.min(rowAt(fromPixel(pixel) - 1e-6) + (pixel > NAME_WIDTH ? 1 : 0), rows.length - 1)];
    const left = Math.max(toPixel(row.x, width), NAME_WIDTH);
    if (left - pixel > 70) continue;
    box(pen, "line", left, 2, 1, height);
    write(pen, "dim", clock(row.time), left + 4, 9);
  }
}

function drawBands(pen, lane, top, first, last, pixelOf) {
  for (let index = Math.max(stateIndexAt(lane, first), 0); lane.states[index]?.[0] <= last; ) {
    const [start, band] = lane.states[index];
    while (lane.states[index]?.[1] === band && lane.states[index][0] <= last) index++;
    const end = lane.states[index]?.[0] ?? rows.length - 1;
    if (band !== null) box(pen, band, pixelOf(start), top + 4, Math.max(pixelOf(end) - pixelOf(start), 1), LANE_HEIGHT - 8);
  }
}

function drawMarks(pen, tops, first, last, width, height) {
  const hasRoomForAll = last - first < width * 2;
  const labels = [];
  for (let index = first; index <= last; index++) {
    const row = rows[index];
    if (row.kind === "daemonstart" && index > 0) drawOutage(pen, index, width, height);
    const top = tops.get(data.lanes[row.lane]);
    if (top === undefined || row.x < view.from || row.x > view.to) continue;
    const left = toPixel(row.x, width);
    if (row.reason && row.reason.tone !== "plain") {
      box(pen, row.reason.tone, left - 1.5, top + 1, 3, LANE_HEIGHT - 2);
      if (hasRoomForAll && row.reason.label !== undefined) labels.push({ left, top, reason: row.reason });
    } else if (hasRoomForAll && row.reason) {
      box(pen, "dim", left - 0.5, top + 4, 1, LANE_HEIGHT - 8);
    } else if (hasRoomForAll && row.kind === "event") {
      box(pen, "dim", left - 1, top + LANE_HEIGHT - 3, 2, 2);
    }
  }
  // From the right, so that a label is left out if it would run into the next.
  const freeUntil = new Map();
  for (const { left, top, reason } of labels.reverse()) {
    const text = data.texts[reason.label];
    const textWidth = pen.measureText(text).width + 8;
    if (left + textWidth > (freeUntil.get(top) ?? Infinity)) continue;
    freeUntil.set(top, left - 4);
    box(pen, "page", left + 2, top + 4, textWidth, LANE_HEIGHT - 8);
    write(pen, reason.tone, text, left + 6, top + LANE_HEIGHT / 2 + 0.5);
  }
}

function drawOutage(pen, start, width, height) {
  let before = start - 1;
  while (before > 0 && rows[before].kind === "note") before--;
  if (rows[before].kind === "note") return;
  const left = Math.max(toPixel(rows[before].x, width), NAME_WIDTH);
  const right = Math.min(toPixel(rows[start].x, width), NAME_WIDTH + width);
  if (right > left) box(pen, "outage", left, AXIS_HEIGHT, right - left, height);
}

function drawCursor(pen, tops, width, height) {
  const isShown = (row) => row && row.x >= view.from && row.x <= view.to;
  pen.strokeStyle = colors.accent;
  pen.lineWidth = 1.5;
  for (const row of [view.cursor, ...causesOf(view.cursor)].map((index) => rows[index]).filter(isShown)) {
    const top = tops.get(data.lanes[row.lane]) ?? AXIS_HEIGHT - LANE_HEIGHT / 2;
    pen.beginPath();
    pen.arc(toPixel(row.x, width), top + LANE_HEIGHT / 2, 4, 0, 2 * Math.PI);
    pen.stroke();
  }
  if (isShown(rows[view.cursor])) box(pen, "accent", toPixel(rows[view.cursor].x, width) - 0.75, AXIS_HEIGHT - 4, 1.5, height);
}

/** The decision that is drawn near this point, or else the row at its time. */
function rowAtPoint(pixel, top) {
  const lane = shownLanes[Math.floor((top - AXIS_HEIGHT) / LANE_HEIGHT)];
  const x = fromPixel(pixel);
  const reach = fromPixel(pixel + 6) - x;
  let nearest = null;
  for (let index = rowAt(x - reach); rows[index]?.x <= x + reach; index++) {
    const row = rows[index];
    if (!row.reason || data.lanes[row.lane] !== lane || row.x < x - reach) continue;
    if (nearest === null || Math.abs(row.x - x) < Math.abs(rows[nearest].x - x)) nearest = index;
  }
  return nearest ?? rowAt(x);
}

function showStretch(from, span) {
  span = Math.min(Math.max(span, 5), runWidth);
  view.from = Math.min(Math.max(from, 0), runWidth - span);
  view.to = Math.min(view.from + span + 1e-9, runWidth + 1e-9);
  drawLanes();
  drawOverview();
}

function zoom(factor, around = rows[view.cursor].x) {
  const center = Math.min(Math.max(around, view.from), view.to);
  showStretch(center - (center - view.from) * factor, (view.to - view.from) * factor);
}

