"""Crash and restore, proven by what the real agent then gives its model."""

import time

from agents import AGENTS, converse, ready, set_up, start
from rig import BINARY, Rig, same, until


def verdicts(rig: Rig) -> dict[str, str]:
    return {pane["name"]: pane["verdict"] for pane in rig.json("restore")["panes"]}


def restores(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    start(rig, kind, "a")
    converse(rig, "a", "apples")
    converse(rig, "a", "pears")
    rig.submit(a="#bash sleep 60")
    time.sleep(3)
    rig.crash()
    same("report", [(pane["verdict"], pane["cut_off"]) for pane in rig.json("restore")["panes"]], [("OK", True)])
    rig.window("a", BINARY, "attach", "a")
    ready(rig, kind, "a")
    rig.submit(a="#recall")
    rig.see("a", r"history: apples \| pears")


def restores_in_tmux(rig: Rig, kind: str) -> None:
    """With no shell functions, so Codex is on its shared server and OpenCode has no plugin."""

    def tmux(*args: object) -> str:
        return rig.call("tmux", *args).out

    def submit(text: str, shown: str) -> None:
        tmux("send-keys", "-t", "work:0.1", "-l", text)
        time.sleep(0.6)
        tmux("send-keys", "-t", "work:0.1", "Enter")
        until(repr(shown), lambda: shown in tmux("capture-pane", "-p", "-J", "-t", "work:0.1"), 90)
        time.sleep(2)

    set_up(rig, kind)
    (rig.home / ".tmux.conf").write_text("set -g default-command sh\nrun-shell 'paneward tmux adopt --quiet'\n")
    tmux("new-session", "-d", "-s", "work", "-x", 240, "-y", 50, ";", "split-window", "-h")
    submit(kind, AGENTS[kind].ready.replace("\\", ""))
    submit("apples", "ok: apples")
    rig.settle(f"{kind}-1", state="idle", turns=1)
    rig.crash()
    same("verdicts", verdicts(rig), {f"{kind}-1": "OK"})
    submit("#recall", "history: apples")
    rig.settle(f"{kind}-1", state="idle", turns=2)


FOR_EACH_AGENT = [restores, restores_in_tmux]
OTHERS = []
