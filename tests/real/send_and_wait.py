"""send and wait, with the real agents."""

import time

from agents import AGENTS, fork_arguments, set_up, start, stored_text
from rig import Rig, assert_equal


def sends(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    rig.run("run", "-d", "--name", "a", "--", kind)
    long_text = "\n".join(["one", "\ttwo", "", "four", "x" * 1500, "the price is $five"])
    for text in ("apples", "apples", long_text, "ends in a backslash \\"):
        reply = rig.json("send", "a", text, "--wait", "--timeout", 90)["reply"]
        assert_equal("reply", reply.split(), ["ok:", *text.split()])
    assert "pasted_content id" not in stored_text(rig, rig.pane("a")["session"]), "a long text became an attachment"
    reply = rig.json("send", "a", "#bash true", "--wait")["reply"]
    assert_equal("after a tool", reply.split(":")[0], "done")
    assert_equal("a failure", rig.json("send", "a", "#fail 400", "--wait", code=1)["outcome"], "failed")


def spares_drafts_and_dialogs(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    start(rig, kind, "a")
    rig.press("a", "half")
    time.sleep(1)
    assert_equal("exit with a draft", rig.run("send", "a", "intruder", "--timeout", 2).code, 3)
    rig.press("a", "C-u")
    assert_equal("reply", rig.json("send", "a", "apples", "--wait")["reply"].strip(), "ok: apples")
    if kind != "codex":  # Codex's throwaway home never asks for permission.
        assert_equal("reason", rig.json("send", "a", "#bash touch ask", "--wait", code=1)["stopped"], "blocked")
        assert_equal("reason", rig.json("send", "a", "yes", code=1)["stopped"], "blocked")
        assert not (rig.project / "ask").exists(), "the dialog was answered"


def sends_in_tmux(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    rig.call("tmux", "new-session", "-d", "-x", 160, "-y", 50, "sh")
    rig.run("tmux", "adopt")
    rig.call("tmux", "send-keys", " ".join([kind, *AGENTS[kind].flags]), "Enter")
    rig.settle(f"{kind}-1", running=True)
    for text in ("apples", "two\nlines"):
        reply = rig.json("send", f"{kind}-1", text, "--wait", "--timeout", 90)["reply"]
        assert_equal("reply", reply.strip(), f"ok: {text}")


def sends_to_a_fork(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    rig.run("run", "-d", "--name", "a", "--", kind, *AGENTS[kind].flags)
    rig.json("send", "a", "apples", "--wait", "--timeout", 90)
    parent = rig.pane("a")["session"]
    rig.run("run", "-d", "--name", "b", "--", kind, *fork_arguments(kind, parent), *AGENTS[kind].flags)
    reply = rig.json("send", "b", "#recall", "--wait", "--timeout", 90)["reply"]
    assert_equal("reply", reply.strip(), "history: apples")


FOR_EACH_AGENT = [sends, spares_drafts_and_dialogs, sends_in_tmux, sends_to_a_fork]
OTHERS = []
