// Written by paneward. Its plugins keep <pid>.json beside this file: the conversation on screen, and what that is doing.
import fs from "node:fs";
import { fileURLToPath } from "node:url";

const folder = fileURLToPath(new URL(".", import.meta.url));
const entry = `${folder}${process.pid}.json`;

// Nothing that fails here may disturb the agent. paneward then goes by other evidence.
export function attempt(action) {
  try {
    action();
  } catch {}
}

// Removes the entries of processes that have ended.
export function sweep() {
  for (const name of fs.readdirSync(folder)) {
    const pid = /^(\d+)\.(json|last)$/.exec(name)?.[1];
    if (pid && !fs.existsSync(`/proc/${pid}`)) fs.rmSync(folder + name, { force: true });
  }
}

let written;

export function write(fields) {
  const text = JSON.stringify(fields);
  if (text === written) return;
  const stat = fs.readFileSync("/proc/self/stat", "utf8");
  const procStart = stat.slice(stat.lastIndexOf(")") + 2).split(" ")[19];
  const draft = `${folder}${process.pid}.new`;
  fs.writeFileSync(draft, JSON.stringify({ pid: process.pid, procStart, ...fields }), { mode: 0o600 });
  fs.renameSync(draft, entry);
  written = text;
}

// paneward may have missed the last entry, and reads it under this name once the process has ended.
export function retire() {
  fs.renameSync(entry, `${folder}${process.pid}.last`);
}
