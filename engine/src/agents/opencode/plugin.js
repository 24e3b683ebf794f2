// Written by paneward, and loaded only into the OpenCode and Kilo processes that run in its panes.
// It keeps <pid>.json beside itself: the conversation on screen, and whether that is at work or waiting.
import fs from "node:fs";
import { fileURLToPath } from "node:url";
import { createEffect, createRoot, createSignal } from "solid-js";

const MAX_DEPTH = 16;
const MAX_ASKERS = 64;
const folder = fileURLToPath(new URL(".", import.meta.url));
const entry = `${folder}${process.pid}.json`;

// Nothing that fails here may disturb the agent. paneward then goes by other evidence.
function attempt(action) {
  try {
    action();
  } catch {}
}

function sweep() {
  for (const name of fs.readdirSync(folder)) {
    const pid = /^(\d+)\.(json|last)$/.exec(name)?.[1];
    if (pid && !fs.existsSync(`/proc/${pid}`)) fs.rmSync(folder + name, { force: true });
  }
}

function report(api) {
  const stat = fs.readFileSync("/proc/self/stat", "utf8");
  const procStart = stat.slice(stat.lastIndexOf(")") + 2).split(" ")[19];
  const sessions = api.state.session;
  // Looking at a sub-agent does not leave the conversation.
  const root = (id, depth = 0) => {
    const parent = sessions.get(id)?.parentID;
    return parent && depth < MAX_DEPTH ? root(parent, depth + 1) : id;
  };
  const isAsking = (id) => sessions.permission(id).length + sessions.question(id).length > 0;

  const [askers, setAskers] = createSignal([]);
  for (const event of ["permission.asked", "question.asked"]) {
    api.event.on(event, ({ properties }) => setAskers((ids) => [...ids.slice(-MAX_ASKERS), properties.sessionID]));
  }
  let sessionId = null;
  let written;
  const describe = () => {
    const { name, params } = api.route.current;
    if (name === "home") sessionId = null;
    // `--continue` shows a placeholder until the conversations are loaded.
    if (name === "session" && sessions.get(params.sessionID)) sessionId = root(params.sessionID);
    const isWaiting = sessionId && [sessionId, ...askers()].some((id) => root(id) === sessionId && isAsking(id));
    const isBusy = sessionId && (sessions.status(sessionId)?.type ?? "idle") !== "idle";
    // What is typed into a dialog is no prompt.
    const status = isWaiting || (!isBusy && api.ui.dialog.open) ? "waiting" : isBusy ? "busy" : "idle";
    return JSON.stringify({ pid: process.pid, procStart, sessionId, status, version: api.app.version });
  };
  createEffect(() =>
    attempt(() => {
      const text = describe();
      if (text === written) return;
      fs.writeFileSync(`${folder}${process.pid}.new`, text, { mode: 0o600 });
      fs.renameSync(`${folder}${process.pid}.new`, entry);
      written = text;
    }),
  );
}

export default {
  id: "paneward",
  tui: async (api) => {
    attempt(sweep);
    attempt(() => createRoot(() => report(api)));
    // paneward may have missed the last entry, and reads it under this name once the process has ended.
    const retire = () => fs.renameSync(entry, `${folder}${process.pid}.last`);
    attempt(() => api.lifecycle.onDispose(() => attempt(retire)));
  },
};
