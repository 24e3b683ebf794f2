"""Kilo, pi and GitHub Copilot CLI. Starting an agent is what costs most, so each scenario tries many features."""

import json
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing

from agents import AGENTS, set_up, stored_text
from copies import crash_a_second_later, is_sleeping, restore_from_copy
from parking import park
from restore import restore_verdicts
from rig import Rig, assert_equal, descendants, until
from starting import tell


def run_detached(rig: Rig, name: str, *argv: object) -> None:
    rig.run("run", "-d", "--name", name, "--", *argv)


def session_of(rig: Rig, name: str) -> str:
    return str(until(f"{name}'s conversation", lambda: rig.pane(name)["session"]))


def log_a_write_by_claude(rig: Rig) -> None:
    """Only the sessions of different agents are linked."""
    call = {"type": "tool_use", "name": "Write", "input": {"file_path": f"{rig.project}/notes.txt"}}
    record = {"type": "assistant", "timestamp": int(time.time() * 1000), "message": {"content": [call]}}
    log = rig.home / ".claude/projects/project/other.jsonl"
    log.parent.mkdir(parents=True)
    log.write_text(json.dumps(record) + "\n")


def run_twins(rig: Rig, *argv: str) -> None:
    """Panes a and b each get one turn, and write the same file in it."""
    for name in "ab":
        run_detached(rig, name, *argv)
        assert_equal("reply", tell(rig, name, f"#write {rig.project}/notes.txt"), "done")
        (rig.project / "notes.txt").unlink()
    assert session_of(rig, "a") != session_of(rig, "b"), "the twins have one conversation"
    until("a conflict", lambda: rig.decisions("write.conflict", "*", "path"))
    log_a_write_by_claude(rig)
    assert_equal("links", [row["linkCount"] for row in json.loads(rig.run("link-candidates").out)], [1, 1])
    rig.run("close", "b")


def interrupt_a_tool(rig: Rig, kind: str, name: str) -> None:
    rig.json("send", name, "#bash sleep 60", "--timeout", 90)
    until("the tool to run", lambda: any(is_sleeping(pid) for pid in descendants(os.getpid())), 90)
    rig.settle(name, state="busy")
    first_key, *second_key = AGENTS[kind].interrupt_keys
    rig.run("keys", name, first_key)
    if second_key:
        until("the call to press again", lambda: "again" in rig.run("read", name).out)
        rig.run("keys", name, *second_key)
    rig.settle(name, state="idle")


def refuse_and_allow(rig: Rig, name: str) -> None:
    for word in ("no", "yes"):
        rig.json("send", name, "#bash touch ask", "--timeout", 90)
        until("the question", lambda: "touch ask" in (rig.pane(name).get("asks") or ""), 90)
        assert_equal("complaint", rig.run("answer", name, word).err, "")
        rig.settle(name, state="idle")
        assert_equal(f"the file after {word}", (rig.project / "ask").exists(), word == "yes")


def try_each_outcome(rig: Rig, kind: str, after_refusal: str) -> None:
    """Pane a has had one turn. It ends in a new conversation."""
    first = session_of(rig, "a")
    interrupt_a_tool(rig, kind, "a")
    assert "mock failure" in rig.json("send", "a", "#fail 400", "--wait", code=1)["error"], "no reason is given"
    refuse_and_allow(rig, "a")
    text = "one\n\ttwo\n" + "x" * 1500
    assert_equal("reply", tell(rig, "a", text).split(), ["ok:", *text.split()])
    wanted = ["completed", "interrupted", "failed", after_refusal, "completed", "completed"]
    assert_equal("outcomes", rig.decisions("turn.ended", "a", "outcome"), wanted)
    assert_equal("turns on file", [turn["outcome"] for turn in rig.json("turns", first)["turns"]], wanted)

    rig.json("send", "a", "--raw", AGENTS[kind].new_command)
    until("a to leave its conversation", lambda: rig.pane("a")["session"] != first)
    assert_equal("reply", tell(rig, "a", "apples"), "ok: apples")
    assert "ok: apples" in stored_text(rig, session_of(rig, "a")), "the pane is bound to another conversation"


def delete_store(rig: Rig, kind: str) -> None:
    for path in rig.home.glob(AGENTS[kind].store.format(id="*") + "*"):
        path.unlink()


def come_back_each_way(rig: Rig, kind: str, damage: Callable[[str], None]) -> None:
    """Pane a has had the turn "apples". `damage` harms the turn "plums" of the conversation with this id."""
    session = session_of(rig, "a")
    tell(rig, "a", "pears")
    crash_a_second_later(rig)
    delete_store(rig, kind)
    restore_from_copy(rig)
    tell(rig, "a", "plums")
    tell(rig, "a", "figs")

    park(rig, "a")
    damage(session)
    rig.json("diagnose", session, code=1)
    rig.json("repair", session)
    rig.json("rewind", session, "--to", 3)
    assert_equal("reply", tell(rig, "a", "#recall"), "history: apples | pears | plums")
    assert_equal("verdicts", restore_verdicts(rig), {"a": "OK"})


def work_in_tmux(rig: Rig, kind: str, command: str) -> None:
    name = f"{kind}-1"
    rig.call("tmux", "new-session", "-d", "-x", 160, "-y", 50, "sh")
    rig.run("tmux", "adopt")
    rig.call("tmux", "new-window", "sh")
    rig.call("tmux", "send-keys", command, "Enter")
    rig.settle(name, running=True)
    assert_equal("reply", tell(rig, name, "apples"), "ok: apples")
    refuse_and_allow(rig, name)
    crash_a_second_later(rig)
    assert_equal("verdicts", restore_verdicts(rig), {name: "OK"})
    assert tell(rig, name, "#recall").startswith("history: apples | #bash touch ask"), "the history is lost"


def kilo_in_holders(rig: Rig) -> None:
    def cut_a_part_short(_session: str) -> None:
        with closing(sqlite3.connect(rig.home / AGENTS["kilo"].store)) as database, database:
            database.execute("UPDATE part SET data = substr(data, 1, 20) WHERE data ->> 'text' = 'plums'")

    set_up(rig, "kilo")
    run_twins(rig, "kilo")
    try_each_outcome(rig, "kilo", after_refusal="interrupted")
    come_back_each_way(rig, "kilo", cut_a_part_short)


def kilo_in_tmux_and_its_own_worktree(rig: Rig) -> None:
    set_up(rig, "kilo")
    rig.call("git", "init", "-q")
    rig.call("git", "-c", "user.name=u", "-c", "user.email=u@example.org", "commit", "--allow-empty", "-m", "start")
    worktree = rig.project / ".kilo/worktrees/side"
    (rig.project / "ask").symlink_to(worktree / "ask")
    work_in_tmux(rig, "kilo", "kilo --worktree side")
    assert_equal("directory", rig.pane("kilo-1")["cwd"], str(worktree))


def put_nuls_before(rig: Rig, kind: str, session: str, needle: bytes) -> None:
    """Puts NULs in front of the first record that has `needle`, as a power cut may."""
    (path,) = rig.home.glob(AGENTS[kind].store.format(id=session))
    lines = path.read_bytes().splitlines(keepends=True)
    index = next(index for index, line in enumerate(lines) if needle in line)
    lines.insert(index, b"\0" * 100)
    path.write_bytes(b"".join(lines))


def pi_in_holders(rig: Rig) -> None:
    set_up(rig, "pi")
    run_twins(rig, "pi", "--append-system-prompt", "Be brief.")
    try_each_outcome(rig, "pi", after_refusal="completed")
    come_back_each_way(rig, "pi", lambda session: put_nuls_before(rig, "pi", session, b"plums"))


def pi_in_tmux_keeps_the_options_that_it_erases(rig: Rig) -> None:
    set_up(rig, "pi")
    work_in_tmux(rig, "pi", "paneward exec -- pi --tools bash")
    tell(rig, "pi-1", '#tool write {"path":"forbidden","content":"x"}')
    assert not (rig.project / "forbidden").exists(), "the restored pi has more tools than it had"


def copilot_in_holders(rig: Rig) -> None:
    set_up(rig, "copilot")
    run_twins(rig, "copilot", *AGENTS["copilot"].flags)
    try_each_outcome(rig, "copilot", after_refusal="interrupted")
    come_back_each_way(rig, "copilot", lambda session: put_nuls_before(rig, "copilot", session, b"plums"))

    # Copilot's own rewind deletes the last turn, and no restore may bring that back.
    tell(rig, "a", "limes")
    rig.json("send", "a", "--raw", "/rewind")
    for shown in ("Rewind to a previous point", "Conversation only"):
        until(shown, lambda shown=shown: shown in rig.run("read", "a").out)
        rig.run("keys", "a", "Enter")
    until("the rewind", lambda: "Rewound" in stored_text(rig, session_of(rig, "a")))
    crash_a_second_later(rig)
    verdict = json.loads(rig.run("restore", "--json").out)["panes"][0]["verdict"]
    assert verdict in ("OK", "UNPROVEN"), verdict
    assert "limes" not in tell(rig, "a", "#recall"), "the rewound turn is back"


def copilot_in_tmux(rig: Rig) -> None:
    set_up(rig, "copilot")
    work_in_tmux(rig, "copilot", "copilot")


FOR_EACH_AGENT: list[Callable[[Rig, str], None]] = []
OTHERS = [
    kilo_in_holders,
    kilo_in_tmux_and_its_own_worktree,
    pi_in_holders,
    pi_in_tmux_keeps_the_options_that_it_erases,
    copilot_in_holders,
    copilot_in_tmux,
]
