// Written by paneward, and loaded only into the OpenCode and Kilo processes that run in its panes.
import { createEffect, createRoot, createSignal } from "solid-js";
import { attempt, retire, sweep, write } from "./registry.js";

const MAX_DEPTH = 16;
const MAX_ASKERS = 64;

function report(api) {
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
  const describe = () => {
    const { name, params } = api.route.current;
    if (name === "home") sessionId = null;
    // `--continue` shows a placeholder until the conversations are loaded.
    if (name === "session" && sessions.get(params.sessionID)) sessionId = root(params.sessionID);
    const isWaiting = sessionId && [sessionId, ...askers()].some((id) => root(id) === sessionId && isAsking(id));
    const isBusy = sessionId && (sessions.status(sessionId)?.type ?? "idle") !== "idle";
    // What is typed into a dialog is no prompt.
    const status = isWaiting || (!isBusy && api.ui.dialog.open) ? "waiting" : isBusy ? "busy" : "idle";
    return { sessionId, status, version: api.app.version };
  };
  createEffect(() => attempt(() => write(describe())));
}

export default {
  id: "paneward",
  tui: async (api) => {
    attempt(sweep);
    attempt(() => createRoot(() => report(api)));
    attempt(() => api.lifecycle.onDispose(() => attempt(retire)));
  },
};
