"""Crash and restore, proven by what the real agent then gives its model."""

import os
import signal
import time
from contextlib import suppress

from agents import AGENTS, converse, ready, set_up, start
from rig import BINARY, Rig, descendants, same, until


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


def tmux(rig: Rig, *args: object) -> str:
    """The user's own server, as against the one that plays their terminals."""
    return rig.call("tmux", *args).out


def type_in_tmux(rig: Rig, text: str, shown: str) -> None:
    tmux(rig, "send-keys", "-t", "work:0.1", "-l", text)
    time.sleep(0.6)
    tmux(rig, "send-keys", "-t", "work:0.1", "Enter")
    until(repr(shown), lambda: shown in tmux(rig, "capture-pane", "-p", "-J", "-t", "work:0.1"), 90)
    time.sleep(2)


def shut_down_slowly(rig: Rig) -> None:
    """As systemd does: every pane's processes first, and the server only once the slowest of them has stopped."""
    for root in map(int, tmux(rig, "list-panes", "-a", "-F", "#{pane_pid}").split()):
        for pid in (root, *descendants(root)):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
                os.kill(pid, signal.SIGHUP)
    time.sleep(5)
    rig.crash()


def restores_in_tmux(rig: Rig, kind: str) -> None:
    """With no shell functions, so Codex is on its shared server and OpenCode has no plugin."""
    set_up(rig, kind)
    (rig.home / ".tmux.conf").write_text("set -g default-command sh\nrun-shell 'paneward tmux adopt --quiet'\n")
    tmux(rig, "new-session", "-d", "-s", "work", "-x", 240, "-y", 50, ";", "split-window", "-h")
    type_in_tmux(rig, kind, AGENTS[kind].ready.replace("\\", ""))
    type_in_tmux(rig, "apples", "ok: apples")
    rig.settle(f"{kind}-1", state="idle", turns=1)
    rig.crash()
    same("verdicts after a power cut", verdicts(rig), {f"{kind}-1": "OK"})
    type_in_tmux(rig, "pears", "ok: pears")
    rig.settle(f"{kind}-1", state="idle", turns=2)

    tmux(rig, "new-window", "-d", "sh", "-c", "trap 'sleep 9; exit' TERM HUP; while :; do sleep 0.1; done")
    time.sleep(1)
    shut_down_slowly(rig)
    same("verdicts after a shutdown", verdicts(rig), {f"{kind}-1": "OK"})
    type_in_tmux(rig, "#recall", "history: apples | pears")
    rig.settle(f"{kind}-1", state="idle", turns=3)


def opencode_undo_is_no_loss(rig: Rig) -> None:
    set_up(rig, "opencode")
    start(rig, "opencode", "a")
    for prompt in ("apples", "pears", "plums"):
        converse(rig, "a", prompt)
    for _ in range(2):
        rig.submit(a="/undo")
        time.sleep(2)
        rig.press("a", "C-c")
    converse(rig, "a", "figs")
    rig.crash()
    same("verdicts", verdicts(rig), {"a": "OK"})
    same("reply", rig.json("send", "a", "#recall", "--wait")["reply"].strip(), "history: apples | figs")


FOR_EACH_AGENT = [restores, restores_in_tmux]
OTHERS = [opencode_undo_is_no_loss]
