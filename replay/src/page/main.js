// The header, the controls, and where the page opens.

/** A longer run opens on a stretch of about this many rows. */
const ROWS_AT_FIRST = 500;

function choose(index) {
  view.cursor = Math.min(Math.max(index, 0), rows.length - 1);
  const { x, reason } = rows[view.cursor];
  const span = view.to - view.from;
  showStretch(x < view.from || x > view.to ? x - span * 0.6 : view.from, span);
  filterRows();
  scrollToCursor();
  drawRows();
  drawReason();
  drawState();
  if (reason?.n != null) history.replaceState(null, "", `#${reason.n}`);
}

function chooseFinding(direction) {
  const before = lastAtMost(findings, direction > 0 ? view.cursor : view.cursor - 1, (row) => row);
  if (findings.length) choose(findings.at((direction > 0 ? before + 1 : before) % findings.length));
}

function chooseByNumber(text) {
  const index = /^#\d+$/.test(text) ? rowOfDecision.get(Number(text.slice(1))) : undefined;
  if (index !== undefined) choose(index);
  return index !== undefined;
}

function fillHeader() {
  document.title = `${data.title} · paneward replay`;
  byId("title").textContent = data.title;
  const span = rows.length ? [rows[0], rows.at(-1)].map((row) => dateAndClock(row.time).join(" ").slice(0, -4)) : [];
  const totals = [count(data.events, "event"), count(data.reasons.length, "decision"), count(data.lanes.length, "pane")];
  byId("summary").textContent = [totals.join(", "), span.length ? `${span.join(" to ")} UTC` : "", data.version].filter(Boolean).join(" · ");

  const differing = rows.filter((row) => row.kind === "added" || row.kind === "removed").length;
  const isBad = findings.some((index) => rows[index].reason.tone === "bad");
  byId("findings").textContent = count(findings.length, "finding") + (differing ? `, ${differing} unlike the record` : "");
  byId("findings").className = isBad ? "bad" : findings.length ? "doubtful" : "good";
  byId("warnings").textContent = data.warnings.map((warning) => `Warning: ${warning}`).join("\n");
  byId("warnings").hidden = data.warnings.length === 0;

  const keys = Object.entries(BANDS).map(([band, name]) => element("span", "", swatch(band), name));
  byId("legend").append(...keys, element("span", "", "Pauses are shortened. Drag to pan; Ctrl and the wheel zoom."));
  data.lanes.forEach((lane, index) => byId("pane").append(new Option(lane.name, index)));
}

function listenToChart() {
  const lanes = byId("lanes");
  let drag = null;
  lanes.onpointerdown = (event) => (drag = { pixel: event.offsetX, from: view.from, hasMoved: false });
  lanes.onpointerleave = () => (drag = null);
  lanes.onpointermove = (event) => {
    if (!drag || (!drag.hasMoved && Math.abs(event.offsetX - drag.pixel) < 4)) return;
    drag.hasMoved = true;
    showStretch(drag.from + fromPixel(drag.pixel) - fromPixel(event.offsetX), view.to - view.from);
  };
  lanes.onpointerup = (event) => {
    if (drag && !drag.hasMoved) choose(rowAtPoint(event.offsetX, event.offsetY));
    drag = null;
  };
  lanes.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(event.deltaY > 0 ? 1.3 : 1 / 1.3, fromPixel(event.offsetX));
  };
  byId("overview").onclick = (event) => choose(rowAt(((event.offsetX - NAME_WIDTH) / plotWidth()) * runWidth));
  byId("zoom-in").onclick = () => zoom(0.5);
  byId("zoom-out").onclick = () => zoom(2);
  byId("zoom-all").onclick = () => showStretch(0, runWidth);
}

function listen() {
  listenToChart();
  byId("next-finding").onclick = () => chooseFinding(1);
  byId("previous-finding").onclick = () => chooseFinding(-1);
  byId("rows-frame").onscroll = drawRows;
  byId("filters").onsubmit = (event) => event.preventDefault();
  byId("filters").oninput = () => chooseByNumber(byId("search").value.trim()) || choose(view.cursor);
  document.querySelector("main").onclick = (event) => {
    const row = event.target.closest("[data-row]")?.dataset.row;
    if (row !== undefined) choose(Number(row));
  };

  const stepBy = (offset) => choose(listed[positionOf(view.cursor) + offset] ?? view.cursor);
  const actions = {
    ArrowDown: () => stepBy(1), ArrowUp: () => stepBy(-1), n: () => chooseFinding(1), p: () => chooseFinding(-1),
    "+": () => zoom(0.5), "-": () => zoom(2),
  };
  document.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.target.matches("input, select") || !(event.key in actions)) return;
    event.preventDefault();
    actions[event.key]();
  };
  const redraw = () => {
    readColors();
    choose(view.cursor);
  };
  window.onresize = redraw;
  matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
  window.onhashchange = () => chooseByNumber(location.hash);
}

/** Opens on the decision in the address, or else on the first difference, or else on the worst finding. */
function open() {
  const firstWhere = (test) => findings.find((index) => test(rows[index]));
  const start =
    firstWhere((row) => row.kind !== "decision") ?? firstWhere((row) => row.reason.tone === "bad") ?? findings[0] ?? 0;
  view.to = Math.min(runWidth, (runWidth * ROWS_AT_FIRST) / rows.length);
  if (!chooseByNumber(location.hash)) choose(start);
}

fillHeader();
if (rows.length) {
  readColors();
  listen();
  open();
}
