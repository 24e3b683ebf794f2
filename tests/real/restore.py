"""Crash and restore, proven by what the real agent then gives its model."""

import os
import signal
import time
from contextlib import suppress

from agents import AGENTS, converse, set_up, start, wait_until_ready
from rig import BINARY, KEY_PAUSE_SECONDS, Rig, assert_equal, descendants, until


def restore_verdicts(rig: Rig) -> dict[str, str]:
    return {pane["name"]: pane["verdict"] for pane in rig.json("restore")["panes"]}


def restores(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    start(rig, kind, "a")
    converse(rig, "a", "apples")
    converse(rig, "a", "pears")
    rig.submit(a="#bash sleep 60")
    time.sleep(3)
    rig.crash()
    panes = rig.json("restore")["panes"]
    assert_equal("report", [(pane["verdict"], pane["cut_off"]) for pane in panes], [("OK", True)])
    rig.window("a", BINARY, "attach", "a")
    wait_until_ready(rig, kind, "a")
    rig.submit(a="#recall")
    rig.see("a", r"history: apples \| pears")


def tmux(rig: Rig, *args: object) -> str:
    """Runs a command in the user's own tmux server. `rig.tmux` is another server, which plays their terminals."""
    return rig.call("tmux", *args).out


def type_in_tmux(rig: Rig, text: str, shown: str) -> None:
    """Submits text in the agent's tmux pane, and waits until the pane shows `shown`."""
    tmux(rig, "send-keys", "-t", "work:0.1", "-l", text)
    time.sleep(KEY_PAUSE_SECONDS)
    tmux(rig, "send-keys", "-t", "work:0.1", "Enter")
    until(repr(shown), lambda: shown in tmux(rig, "capture-pane", "-p", "-J", "-t", "work:0.1"), 90)
    time.sleep(2)


def shut_down_slowly(rig: Rig) -> None:
    """Ends every pane's processes first and the tmux server seconds later, as systemd does."""
    for root in map(int, tmux(rig, "list-panes", "-a", "-F", "#{pane_pid}").split()):
        for pid in (root, *descendants(root)):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
                os.kill(pid, signal.SIGHUP)
    time.sleep(5)
    rig.crash()


def restores_in_tmux(rig: Rig, kind: str) -> None:
    """The shell functions are not loaded, so Codex is on its shared server and OpenCode has no plugin."""
    set_up(rig, kind)
    with (rig.home / ".tmux.conf").open("a") as settings:
        settings.write("set -g default-command sh\nrun-shell 'paneward tmux adopt --quiet'\n")
    tmux(rig, "new-session", "-d", "-s", "work", "-x", 240, "-y", 50, ";", "split-window", "-h")
    type_in_tmux(rig, kind, AGENTS[kind].ready_pattern.replace("\\", ""))
    type_in_tmux(rig, "apples", "ok: apples")
    rig.settle(f"{kind}-1", state="idle", turns=1)
    rig.crash()
    assert_equal("verdicts after a power cut", restore_verdicts(rig), {f"{kind}-1": "OK"})
    type_in_tmux(rig, "pears", "ok: pears")
    rig.settle(f"{kind}-1", state="idle", turns=2)

    tmux(rig, "new-window", "-d", "sh", "-c", "trap 'sleep 9; exit' TERM HUP; while :; do sleep 0.1; done")
    time.sleep(1)
    shut_down_slowly(rig)
    assert_equal("verdicts after a shutdown", restore_verdicts(rig), {f"{kind}-1": "OK"})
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
    assert_equal("verdicts", restore_verdicts(rig), {"a": "OK"})
    assert_equal("reply", rig.json("send", "a", "#recall", "--wait")["reply"].strip(), "history: apples | figs")


FOR_EACH_AGENT = [restores, restores_in_tmux]
OTHERS = [opencode_undo_is_no_loss]
