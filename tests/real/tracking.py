"""Identity and turns, with the real agents."""

import time

from agents import AGENTS, INSTALLED, converse, forking, holds, ready, set_up, shell, start
from rig import Rig, same, until


def outcomes(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    start(rig, kind, "a", *(["-a", "on-request", "-s", "read-only", "-m", "gpt-5.5"] if kind == "codex" else []))
    converse(rig, "a", "apples")

    rig.submit(a="#sleep 30")
    time.sleep(3)
    rig.settle("a", state="busy")
    rig.press("a", *AGENTS[kind].interrupt)
    rig.settle("a", state="idle", turns=2)

    rig.submit(a="#fail 400")
    rig.settle("a", state="idle", turns=3)

    rig.submit(a="#bash sleep 4")
    time.sleep(1.5)
    rig.submit(a="steered")
    rig.settle("a", state="idle", turns=4)

    rig.submit(a="#sleep 4")
    time.sleep(1)
    rig.press("a", "queued", "Tab" if kind == "codex" else "Enter")
    rig.settle("a", state="idle", turns=6)

    escalate = '#tool exec_command {"cmd":"touch ask","sandbox_permissions":"require_escalated","justification":"x"}'
    rig.submit(a=escalate if kind == "codex" else "#bash touch ask")
    rig.settle("a", state="blocked")
    time.sleep(1)
    rig.press("a", "Enter")
    rig.settle("a", state="idle", turns=7)
    wanted = ["completed", "interrupted", "failed", "completed", "completed", "completed", "completed"]
    same("outcomes", rig.decisions("turn.ended", "a", "outcome"), wanted)
    same("turns on file", [turn["outcome"] for turn in rig.json("turns", rig.pane("a")["session"])["turns"]], wanted)


def by_hand(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    wrapper = rig.bin / "wrapped"
    wrapper.write_text(f'#!/bin/sh\nenv WRAPPED=1 {kind} {" ".join(AGENTS[kind].flags)} "$@"\necho over\n')
    wrapper.chmod(0o755)
    shell(rig, "a")
    rig.submit(a="alias mine=wrapped")
    rig.submit(a="mine")
    ready(rig, kind, "a")
    session = converse(rig, "a", "apples")

    rig.press("a", "C-z")
    rig.see("a", "Stopped")
    rig.submit(a="echo no prompt")
    rig.submit(a="fg")
    ready(rig, kind, "a")
    rig.settle("a", agent=kind, state="idle", session=session)
    same("conversation after fg", converse(rig, "a", "pears"), session)

    rig.submit(a=AGENTS[kind].quit)
    rig.settle("a", agent="shell", running=True, session=None, turns=2)


def switches(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    start(rig, kind, "a")
    first = converse(rig, "a", "apples")
    rig.submit(a=AGENTS[kind].new)
    until("a to leave its conversation", lambda: rig.pane("a")["session"] != first)
    time.sleep(2)
    second = converse(rig, "a", "pears")

    rig.submit(a="/resume")
    time.sleep(2)
    # Claude Code's picker leaves out the present conversation.
    rig.press("a", *([] if kind == "claude" else ["Down"]), "Enter")
    rig.settle("a", session=first, evidence="process")
    time.sleep(2)
    same("conversation after /resume", converse(rig, "a", "plums"), first)

    rig.open("fork", kind, *forking(kind, second), *AGENTS[kind].flags)
    # OpenCode shows its home screen first, and drops what is typed there.
    rig.see("fork", "ok: pears", 90)
    ready(rig, kind, "fork")
    assert converse(rig, "fork", "figs") not in (first, second), "the fork is bound to its parent"
    rig.settle("fork", turns=1)
    rig.settle("a", turns=3)


def twins_on_one_conversation(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    start(rig, kind, "a")
    session = converse(rig, "a", "apples")
    rig.open("b", kind, *(("resume", session) if kind == "codex" else AGENTS[kind].latest), *AGENTS[kind].flags)
    same("shared with", until("the report", lambda: rig.decisions("session.shared", "b", "with"), 60), ["a"])
    rig.settle("a", session=session)
    rig.settle("b", session=None)


def nested_agents(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    start(rig, kind, "a")
    nested = {
        "claude": "claude -p inner",
        "codex": "codex exec --skip-git-repo-check inner",
        "opencode": "opencode run inner",
    }
    rig.submit(a=f"#bash PATH={rig.env['PATH']} {nested[kind]} </dev/null >nested.txt")
    until("the nested agent", lambda: "ok: inner" in rig.call("cat", "nested.txt").out, 60)
    rig.settle("a", state="idle", turns=1)
    spawn = '#tool collaboration.spawn_agent {"task_name":"child","message":"#sleep 2","fork_turns":"none"}'
    rig.submit(a=spawn if kind == "codex" else "#task #sleep 2")
    time.sleep(8)
    same("bindings", set(rig.decisions("session.bound", "a", "session")), {converse(rig, "a", "apples")})


def codex_rewind(rig: Rig) -> None:
    set_up(rig, "codex")
    start(rig, "codex", "a")
    session = converse(rig, "a", "apples")
    converse(rig, "a", "pears")
    rig.press("a", "Escape", "Escape", "Enter")
    until("the second file", lambda: list(rig.home.glob(f".codex/sessions/*/*/*/*{session}_*.jsonl")))
    time.sleep(1)
    rig.press("a", "C-u")
    same("conversation after a rewind", converse(rig, "a", "plums"), session)
    rig.run("stop")
    same("conversation after a restart", converse(rig, "a", "figs"), session)


def codex_shared_server(rig: Rig) -> None:
    set_up(rig, "codex")
    for name in "ab":
        rig.open(name, "codex")
        ready(rig, "codex", name)
    rig.submit(a="apples", b="pears")
    first, second = holds(rig, "a", "apples"), holds(rig, "b", "pears")
    rig.settle("a", evidence="prompt", turns=1)
    rig.submit(a="/new")
    rig.settle("a", session=None)
    time.sleep(2)
    assert converse(rig, "a", "plums") not in (first, second), "/new was not followed"
    rig.submit(a=f"/resume {first}")
    rig.settle("a", session=None)
    time.sleep(2)
    same("conversation after /resume", converse(rig, "a", "figs"), first)
    rig.settle("b", session=second, turns=1)


def opencode_without_its_plugin(rig: Rig) -> None:
    set_up(rig, "opencode")
    rig.env["PANEWARD_NO_PLUGINS"] = "1"
    for name in "ab":
        start(rig, "opencode", name)
    rig.submit(a="apples", b="pears")
    first, second = holds(rig, "a", "apples"), holds(rig, "b", "pears")
    rig.settle("a", evidence="prompt", turns=1)
    rig.submit(a="/new")
    rig.settle("a", session=None)
    assert converse(rig, "a", "plums") not in (first, second), "/new was not followed"


def eight_mixed_panes(rig: Rig) -> None:
    set_up(rig, *AGENTS)
    direct = {"c1": ["claude"], "x1": ["codex"], "x3": ["codex", "--no-daemon"], "o1": ["opencode"]}
    by_hand = {
        "c2": ("claude", "env A=1 claude"),
        "c3": ("claude", f"npx --prefix {INSTALLED}/claude --offline claude"),
        "x2": ("codex", "codex"),
        "o2": ("opencode", "opencode"),
    }
    for name, argv in direct.items():
        rig.open(name, *argv)
        ready(rig, argv[0], name)
    for name, (kind, line) in by_hand.items():
        shell(rig, name)
        rig.submit(**{name: line})
        ready(rig, kind, name)
    prompts = {name: f"hello from {name}" for name in direct | by_hand}
    rig.submit(**prompts)
    for name, prompt in prompts.items():
        rig.settle(name, state="idle", turns=1)
        same(f"{name}'s bindings", {holds(rig, name, prompt)}, set(rig.decisions("session.bound", name, "session")))
    print(rig.run("status").out)


FOR_EACH_AGENT = [outcomes, by_hand, switches, twins_on_one_conversation, nested_agents]
OTHERS = [codex_rewind, codex_shared_server, opencode_without_its_plugin, eight_mixed_panes]
