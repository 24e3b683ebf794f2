// The side panel: why the chosen decision was made, and every pane as it was under the cursor.

const MAX_PANES_LISTED = 100;

function linkTo(index, event) {
  const row = rows[index];
  if (!row) return element("p", "dim", `Event ${event}, which is not on this page`);
  const pane = row.lane === null ? "" : `${data.lanes[row.lane].name}: `;
  const link = element("button", "link", element("code", "", `${clock(row.time)} ${row.event ?? ""}`), element("span", "", pane + rowText(row)));
  link.dataset.row = index;
  return link;
}

function drawReason() {
  const row = rows[view.cursor];
  const pane = row.lane === null ? "" : `${data.lanes[row.lane].name}: `;
  const parts = [element("h2", row.reason?.tone, pane + rowText(row).replace(/^→ /, ""))];
  if (row.kind === "added") parts.push(element("p", "", "It is decided now, and is not on record."));
  if (row.reason) {
    parts.push(...reasonParts(row.reason));
  } else {
    parts.push(...consequenceParts(row));
  }
  byId("reason").replaceChildren(...parts);
}

function reasonParts(reason) {
  if (reason.rule === null) return [element("p", "", "It is on record, and this replay does not decide it.")];
  const [name, statement] = reason.rule.map((text) => data.texts[text]);
  const parts = [element("h3", "", "Rule"), element("p", "", element("code", "", name), ` ${statement}`)];
  if (reason.compared !== undefined) parts.push(element("h3", "", "Compared"), element("p", "", data.texts[reason.compared]));
  parts.push(element("h3", "", "Because"), ...reason.because.map((cause) => linkTo(rowOfCause(cause), cause[0])));
  return parts;
}

function consequenceParts(row) {
  const resting = data.reasons.filter((reason) => reason.because.some(([event]) => event === row.event)).slice(0, 12);
  if (resting.length === 0) return [element("p", "dim", "Choose a decision to see its reasons.")];
  return [element("h3", "", "Decisions that rest on it"), ...resting.map((reason) => linkTo(reason.row))];
}

function drawState() {
  const own = data.lanes[rows[view.cursor].lane];
  const panes = [];
  for (const lane of [...(own ? [own] : []), ...data.lanes.filter((lane) => lane !== own)]) {
    const [, band, description] = lane.states[stateIndexAt(lane, view.cursor)] ?? [0, null];
    if (band === null || panes.length === MAX_PANES_LISTED) continue;
    panes.push(element("div", "pane", element("strong", "", swatch(band), lane.name), element("span", "", data.texts[description])));
  }
  const title = element("h2", "", `The panes at ${dateAndClock(rows[view.cursor].time).join(" ")}`);
  byId("state").replaceChildren(title, ...(panes.length ? panes : [element("p", "dim", "There is none.")]));
}

