"""Identity and turns, with the real agents."""

import time

from agents import (
    AGENTS,
    INSTALLED,
    MAIN_AGENTS,
    converse,
    fork_arguments,
    open_shell,
    set_up,
    start,
    wait_until_bound,
    wait_until_ready,
)
from rig import Rig, assert_equal, until


def outcomes(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    # These flags make Codex ask for permission, as the other agents do in their throwaway homes.
    flags = ["-a", "on-request", "-s", "read-only", "-m", "gpt-5.5"] if kind == "codex" else []
    start(rig, kind, "a", *flags)
    converse(rig, "a", "apples")

    rig.submit(a="#sleep 30")
    time.sleep(3)
    rig.settle("a", state="busy")
    rig.press("a", *AGENTS[kind].interrupt_keys)
    rig.settle("a", state="idle", turns=2)

    rig.submit(a="#fail 400")
    rig.settle("a", state="idle", turns=3)

    # A prompt during a tool call joins the open turn.
    rig.submit(a="#bash sleep 4")
    time.sleep(1.5)
    rig.submit(a="steered")
    rig.settle("a", state="idle", turns=4)

    # A prompt during the last answer is queued, and becomes a turn of its own.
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
    assert_equal("outcomes", rig.decisions("turn.ended", "a", "outcome"), wanted)
    stored_turns = rig.json("turns", rig.pane("a")["session"])["turns"]
    assert_equal("turns on file", [turn["outcome"] for turn in stored_turns], wanted)


def by_hand(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    wrapper = rig.bin / "wrapped"
    wrapper.write_text(f'#!/bin/sh\nenv WRAPPED=1 {kind} {" ".join(AGENTS[kind].flags)} "$@"\necho over\n')
    wrapper.chmod(0o755)
    open_shell(rig, "a")
    rig.submit(a="alias mine=wrapped")
    rig.submit(a="mine")
    wait_until_ready(rig, kind, "a")
    session = converse(rig, "a", "apples")

    rig.press("a", "C-z")
    rig.see("a", "Stopped")
    rig.submit(a="echo no prompt")
    rig.submit(a="fg")
    wait_until_ready(rig, kind, "a")
    rig.settle("a", agent=kind, state="idle", session=session)
    assert_equal("conversation after fg", converse(rig, "a", "pears"), session)

    rig.submit(a=AGENTS[kind].quit_command)
    rig.settle("a", agent="shell", running=True, session=None, turns=2)


def switches(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    start(rig, kind, "a")
    first = converse(rig, "a", "apples")
    rig.submit(a=AGENTS[kind].new_command)
    until("a to leave its conversation", lambda: rig.pane("a")["session"] != first)
    time.sleep(2)
    second = converse(rig, "a", "pears")

    rig.submit(a="/resume")
    time.sleep(2)
    # Claude Code's picker leaves out the present session. The other agents list it first.
    if kind != "claude":
        rig.press("a", "Down")
    rig.press("a", "Enter")
    rig.settle("a", session=first, evidence="process")
    time.sleep(2)
    assert_equal("conversation after /resume", converse(rig, "a", "plums"), first)

    rig.open("fork", kind, *fork_arguments(kind, second), *AGENTS[kind].flags)
    # OpenCode shows its home screen first, and drops what is typed there.
    rig.see("fork", "ok: pears", 90)
    wait_until_ready(rig, kind, "fork")
    assert converse(rig, "fork", "figs") not in (first, second), "the fork is bound to its parent"
    rig.settle("fork", turns=1)
    rig.settle("a", turns=3)


def twins_on_one_conversation(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    start(rig, kind, "a")
    session = converse(rig, "a", "apples")
    arguments = ("resume", session) if kind == "codex" else AGENTS[kind].continue_arguments
    rig.open("b", kind, *arguments, *AGENTS[kind].flags)
    shared_with = until("the report", lambda: rig.decisions("session.shared", "b", "with"), 60)
    assert_equal("shared with", shared_with, ["a"])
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
    bindings = set(rig.decisions("session.bound", "a", "session"))
    assert_equal("bindings", bindings, {converse(rig, "a", "apples")})


def codex_rewind(rig: Rig) -> None:
    set_up(rig, "codex")
    start(rig, "codex", "a")
    session = converse(rig, "a", "apples")
    converse(rig, "a", "pears")
    rig.press("a", "Escape", "Escape", "Enter")
    until("the second file", lambda: list(rig.home.glob(f".codex/sessions/*/*/*/*{session}_*.jsonl")))
    time.sleep(1)
    rig.press("a", "C-u")
    assert_equal("conversation after a rewind", converse(rig, "a", "plums"), session)
    rig.run("stop")
    assert_equal("conversation after a restart", converse(rig, "a", "figs"), session)


def codex_shared_server(rig: Rig) -> None:
    set_up(rig, "codex")
    for name in ("a", "b"):
        rig.open(name, "codex")
        wait_until_ready(rig, "codex", name)
    rig.submit(a="apples", b="pears")
    first = wait_until_bound(rig, "a", "apples")
    second = wait_until_bound(rig, "b", "pears")
    rig.settle("a", evidence="prompt", turns=1)
    rig.submit(a="/new")
    rig.settle("a", session=None)
    time.sleep(2)
    assert converse(rig, "a", "plums") not in (first, second), "/new was not followed"
    rig.submit(a=f"/resume {first}")
    rig.settle("a", session=None)
    time.sleep(2)
    assert_equal("conversation after /resume", converse(rig, "a", "figs"), first)
    rig.settle("b", session=second, turns=1)


def opencode_without_its_plugin(rig: Rig) -> None:
    set_up(rig, "opencode")
    rig.env["PANEWARD_NO_PLUGINS"] = "1"
    for name in ("a", "b"):
        start(rig, "opencode", name)
    rig.submit(a="apples", b="pears")
    first = wait_until_bound(rig, "a", "apples")
    second = wait_until_bound(rig, "b", "pears")
    rig.settle("a", evidence="prompt", turns=1)
    rig.submit(a="/new")
    rig.settle("a", session=None)
    assert converse(rig, "a", "plums") not in (first, second), "/new was not followed"


def eight_mixed_panes(rig: Rig) -> None:
    set_up(rig, *MAIN_AGENTS)
    direct = {"c1": ["claude"], "x1": ["codex"], "x3": ["codex", "--no-daemon"], "o1": ["opencode"]}
    typed = {
        "c2": ("claude", "env A=1 claude"),
        "c3": ("claude", f"npx --prefix {INSTALLED}/claude --offline claude"),
        "x2": ("codex", "codex"),
        "o2": ("opencode", "opencode"),
    }
    for name, argv in direct.items():
        rig.open(name, *argv)
        wait_until_ready(rig, argv[0], name)
    for name, (kind, line) in typed.items():
        open_shell(rig, name)
        rig.submit(**{name: line})
        wait_until_ready(rig, kind, name)
    prompts = {name: f"hello from {name}" for name in [*direct, *typed]}
    rig.submit(**prompts)
    for name, prompt in prompts.items():
        rig.settle(name, state="idle", turns=1)
        session = wait_until_bound(rig, name, prompt)
        assert_equal(f"{name}'s bindings", set(rig.decisions("session.bound", name, "session")), {session})
    print(rig.run("status").out)


FOR_EACH_AGENT = [outcomes, by_hand, switches, twins_on_one_conversation, nested_agents]
OTHERS = [codex_rewind, codex_shared_server, opencode_without_its_plugin, eight_mixed_panes]
