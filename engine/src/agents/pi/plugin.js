// Written by paneward, and loaded only into the pi processes that it starts. pi loads it anew for each conversation.
import { VERSION } from "@earendil-works/pi-coding-agent";
import { attempt, retire, sweep, write } from "./registry.js";

const LOOK_EVERY_MS = 100;

export default (pi) => {
  // These tell paneward the arguments of this process. They may hold a key, and no tool needs them.
  for (const name of Object.keys(process.env)) {
    if (name.startsWith("_PANEWARD_AGENT_WORD_")) delete process.env[name];
  }
  let isBusy = false;
  let dialogs = 0;
  let timer;

  const report = (context) => {
    const status = dialogs > 0 ? "waiting" : isBusy ? "busy" : "idle";
    write({ sessionId: context.sessionManager.getSessionId(), cwd: context.cwd, status, version: VERSION });
  };
  // A sub-agent that runs in this process has no interface.
  const on = (name, action) => pi.on(name, (event, context) => attempt(() => context.hasUI && action(context, event)));
  const rest = (context) => {
    clearInterval(timer);
    isBusy = false;
    report(context);
  };
  // A retry or a compaction may follow the end of a run, and not every way of stopping has an event.
  const work = (context) => {
    isBusy = true;
    report(context);
    clearInterval(timer);
    timer = setInterval(() => attempt(() => context.isIdle() && rest(context)), LOOK_EVERY_MS).unref();
  };

  on("session_start", (context) => {
    report(context);
    sweep();
  });
  on("agent_start", work);
  on("session_before_compact", work);
  // pi resumes at the last entry of its file, and would otherwise write none until the next prompt.
  on("session_tree", () => pi.appendEntry("paneward-position"));
  on("ui_prompt_start", (context) => {
    dialogs += 1;
    report(context);
  });
  on("ui_prompt_end", (context) => {
    dialogs = Math.max(dialogs - 1, 0);
    report(context);
  });
  on("session_shutdown", (_context, event) => {
    clearInterval(timer);
    if (event.reason === "quit") retire();
  });
};
