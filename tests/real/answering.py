"""asks, answer, failures and background work, with the real agents."""

from agents import AGENTS, set_up
from rig import Rig, assert_equal

# Codex asks only for a command that is to run outside its sandbox.
CODEX_ASKS = ("-a", "on-request", "-s", "read-only")
CODEX_CALL = '{cmd:"touch ask",sandbox_permissions:"require_escalated",justification:"May I?"}'
CODEX_PROMPT = f"#tool exec text(await tools.exec_command({CODEX_CALL}))"


def command_that_asks(kind: str) -> list[str]:
    return [kind, *AGENTS[kind].flags, *(CODEX_ASKS if kind == "codex" else ())]


def refuse_and_allow(rig: Rig, kind: str, name: str) -> None:
    earlier = "none"
    for word in ("no", "yes"):
        rig.json("send", name, CODEX_PROMPT if kind == "codex" else "#bash touch ask", "--timeout", 90)
        pane = rig.settle(name, state="blocked")
        assert "touch ask" in pane["asks"], f"it asks {pane['asks']!r}"
        assert_equal("exit for an earlier dialog", rig.run("answer", name, "yes", "--id", earlier).code, 1)
        earlier = rig.pane(name)["ask_id"]
        assert_equal("complaint", rig.run("answer", name, word, "--id", earlier).err, "")
        rig.run("wait", name, "--timeout", 30)
        assert_equal(f"the file after {word}", (rig.project / "ask").exists(), word == "yes")


def is_answered(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    rig.run("run", "-d", "--name", "a", "--", *command_that_asks(kind))
    refuse_and_allow(rig, kind, "a")
    assert "mock failure" in rig.json("send", "a", "#fail 400", "--wait", code=1)["error"], "no reason is given"
    assert rig.run("reply", "a", "--seq", 2).out.startswith("done"), "the second reply is lost"


def is_answered_in_tmux(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    rig.call("tmux", "new-session", "-d", "-x", 160, "-y", 50, "sh")
    rig.run("tmux", "adopt")
    # OpenCode says that it is blocked only through the plugin, which a pane from before the adoption lacks.
    rig.call("tmux", "new-window", "sh")
    rig.call("tmux", "send-keys", " ".join(command_that_asks(kind)), "Enter")
    rig.settle(f"{kind}-1", running=True)
    refuse_and_allow(rig, kind, f"{kind}-1")


def claude_settles_after_background_work(rig: Rig) -> None:
    set_up(rig, "claude")
    rig.run("run", "-d", "--name", "a", "--", "claude")
    for prompt in ("#task #sleep 8", "#bg sleep 8"):
        seq = rig.json("send", "a", prompt, "--wait", "--timeout", 90)["seq"]
        rig.settle("a", background=True)
        assert_equal("the settled turn", rig.json("wait", "a", "--settled", "--timeout", 60)["seq"], seq + 1)
        assert_equal("background", rig.pane("a")["background"], False)


def codex_settles_after_background_work(rig: Rig) -> None:
    set_up(rig, "codex")
    rig.run("run", "-d", "--name", "a", "--", "codex", *AGENTS["codex"].flags)
    rig.json("send", "a", "apples", "--wait", "--timeout", 90)
    rig.settle("a", background=False)
    for prompt in (
        '#tool collaboration.spawn_agent {"task_name":"child","message":"#sleep 8","fork_turns":"none"}',
        '#tool collaboration.followup_task {"target":"child","message":"#sleep 8"}',
        '#tool exec text(await tools.exec_command({cmd:"sleep 8",yield_time_ms:300}))',
    ):
        seq = rig.json("send", "a", prompt, "--wait")["seq"]
        assert_equal(f"background after {prompt}", rig.pane("a")["background"], True)
        assert_equal("the settled turn", rig.json("wait", "a", "--settled", "--timeout", 60)["seq"], seq)
        assert_equal("background", rig.pane("a")["background"], False)


FOR_EACH_AGENT = [is_answered, is_answered_in_tmux]
OTHERS = [claude_settles_after_background_work, codex_settles_after_background_work]
