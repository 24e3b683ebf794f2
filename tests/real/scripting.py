"""send and wait, with the real agents."""

import time

from agents import AGENTS, forking, set_up, start, stored
from rig import Rig, same


def sends(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    rig.run("run", "-d", "--name", "a", "--", kind)
    long = "\n".join(["one", "\ttwo", "", "four", "x" * 1500, "the price is $five"])
    for text in ("apples", "apples", long, "ends in a backslash \\"):
        reply = rig.json("send", "a", text, "--wait", "--timeout", 90)["reply"]
        same("reply", reply.split(), ["ok:", *text.split()])
    assert "pasted_content id" not in stored(rig, rig.pane("a")["session"]), "a long text became an attachment"
    same("after a tool", rig.json("send", "a", "#bash true", "--wait")["reply"].split(":")[0], "done")
    same("a failure", rig.json("send", "a", "#fail 400", "--wait", code=1)["outcome"], "failed")


def spares_drafts_and_dialogs(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    start(rig, kind, "a")
    rig.press("a", "half")
    time.sleep(1)
    same("exit with a draft", rig.run("send", "a", "intruder", "--timeout", 2).code, 3)
    rig.press("a", "C-u")
    same("reply", rig.json("send", "a", "apples", "--wait")["reply"].strip(), "ok: apples")
    if kind != "codex":  # its throwaway home never asks
        same("reason", rig.json("send", "a", "#bash touch ask", "--wait", code=1)["stopped"], "blocked")
        same("reason", rig.json("send", "a", "yes", code=1)["stopped"], "blocked")
        assert not (rig.project / "ask").exists(), "the dialog was answered"


def sends_in_tmux(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    rig.call("tmux", "new-session", "-d", "-x", 160, "-y", 50, "sh")
    rig.run("tmux", "adopt")
    rig.call("tmux", "send-keys", " ".join([kind, *AGENTS[kind].flags]), "Enter")
    rig.settle(f"{kind}-1", running=True)
    for text in ("apples", "two\nlines"):
        reply = rig.json("send", f"{kind}-1", text, "--wait", "--timeout", 90)["reply"]
        same("reply", reply.strip(), f"ok: {text}")


def sends_to_a_fork(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    rig.run("run", "-d", "--name", "a", "--", kind, *AGENTS[kind].flags)
    rig.json("send", "a", "apples", "--wait", "--timeout", 90)
    rig.run("run", "-d", "--name", "b", "--", kind, *forking(kind, rig.pane("a")["session"]), *AGENTS[kind].flags)
    same("reply", rig.json("send", "b", "#recall", "--wait", "--timeout", 90)["reply"].strip(), "history: apples")


FOR_EACH_AGENT = [sends, spares_drafts_and_dialogs, sends_in_tmux, sends_to_a_fork]
OTHERS = []
