// The story as a list. Only the rows in sight are in the document, so a run of any length scrolls freely.

const ROW_HEIGHT = 22;

/** The indices of the rows that pass the filters. */
let listed = [];

function filterRows() {
  const wanted = byId("search").value.trim().toLowerCase();
  const text = /^#\d*$/.test(wanted) ? "" : wanted;
  const lane = byId("pane").value === "" ? null : Number(byId("pane").value);
  const showsRoutine = byId("routine").checked || text !== "";
  // The chosen row and its causes are always there to be seen.
  const pinned = new Set([view.cursor, ...causesOf(view.cursor)]);
  listed = [];
  rows.forEach((row, index) => {
    const passes =
      (showsRoutine || row.kind !== "routine") &&
      (lane === null || row.lane === null || row.lane === lane) &&
      (text === "" || row.text.toLowerCase().includes(text));
    if (passes || pinned.has(index)) listed.push(index);
  });
  byId("rows").style.height = `${listed.length * ROW_HEIGHT}px`;
}

const positionOf = (index) => Math.max(lastAtMost(listed, index, (row) => row), 0);

function drawRows() {
  const frame = byId("rows-frame");
  const first = Math.floor(frame.scrollTop / ROW_HEIGHT);
  const causes = new Set(causesOf(view.cursor));
  const inSight = listed.slice(first, first + Math.ceil(frame.clientHeight / ROW_HEIGHT) + 1);
  byId("rows").replaceChildren(...inSight.map((index, offset) => rowElement(index, first + offset, causes)));
}

function rowElement(index, position, causes) {
  const row = rows[index];
  const made = element("div", `row ${row.kind}`);
  if (row.kind === "note") {
    made.append(row.text);
  } else {
    const cells = [clock(row.time), String(row.event ?? ""), data.lanes[row.lane]?.name ?? ""];
    made.append(...cells.map((cell) => element("span", "", cell)), element("span", row.reason?.tone, rowText(row)));
  }
  made.classList.toggle("cause", causes.has(index));
  made.classList.toggle("chosen", index === view.cursor);
  made.style.top = `${position * ROW_HEIGHT}px`;
  made.title = row.text;
  made.dataset.row = index;
  return made;
}

function scrollToCursor() {
  const frame = byId("rows-frame");
  const top = positionOf(view.cursor) * ROW_HEIGHT;
  const isInSight = top >= frame.scrollTop && top + ROW_HEIGHT <= frame.scrollTop + frame.clientHeight;
  if (!isInSight) frame.scrollTop = top - frame.clientHeight * 0.6;
}

