"""What people do in an agent that moves its conversation, or gives it a second writer."""

import os
import signal
import time

from agents import converse, set_up, start, wait_until_ready
from restore import restore_verdicts
from rig import Rig, assert_equal, until


def reply_to(rig: Rig, prompt: str) -> str:
    return str(rig.json("send", "a", prompt, "--wait", "--timeout", 60)["reply"]).strip()


def claude_is_followed_into_its_agent_view(rig: Rig) -> None:
    set_up(rig, "claude")
    start(rig, "claude", "a")
    first_session = converse(rig, "a", "apples")
    rig.press("a", "Left")
    rig.see("a", "esc to return")
    rig.settle("a", state="blocked", session=first_session)
    assert_equal("the exit of a send to the list of jobs", rig.run("send", "a", "figs").code, 1)

    rig.press("a", "Escape")
    rig.settle("a", state="idle")
    assert_equal("reply", reply_to(rig, "pears"), "ok: pears")
    assert rig.settle("a", turns=2)["session"] != first_session, "the pane has kept its first id"

    os.kill(rig.pane("a")["pid"], signal.SIGKILL)
    rig.settle("a", state="down")
    assert_equal("verdicts while the job runs on", restore_verdicts(rig), {"a": "OK"})
    assert_equal("reply", reply_to(rig, "plums"), "ok: plums")
    rig.crash()
    assert_equal("verdicts after a power cut", restore_verdicts(rig), {"a": "OK"})
    assert_equal("reply", reply_to(rig, "#recall"), "history: apples | pears | plums")


def start_with_stale_client(rig: Rig) -> None:
    """The window `other` has pane a's conversation open, and lacks its latest turn."""
    set_up(rig, "claude")
    start(rig, "claude", "a")
    rig.window("other", "claude", "--resume", converse(rig, "a", "apples"))
    wait_until_ready(rig, "claude", "other")
    converse(rig, "a", "pears")


def assert_restore_doubts_second_writer(rig: Rig) -> None:
    rig.crash()
    pane = rig.json("restore", code=1)["panes"][0]
    assert_equal("verdict", (pane["verdict"], pane["unproven"]), ("UNPROVEN", "second_writer"))


def claude_with_a_second_writer_is_unproven(rig: Rig) -> None:
    start_with_stale_client(rig)
    rig.submit(other="figs")
    until("the pane to be unsafe", lambda: rig.run("capture", "--out", rig.home / "snapshot").code == 4)
    rig.settle("a", state="idle", turns=2)
    assert_restore_doubts_second_writer(rig)


def claude_is_unproven_after_a_command_in_a_stale_client(rig: Rig) -> None:
    start_with_stale_client(rig)
    time.sleep(1)  # A write just after a turn passes for that turn's.
    rig.submit(other="/rename fruit")
    rig.see("other", "Session renamed")
    time.sleep(2)  # Claude Code writes a moment after it draws.
    assert_restore_doubts_second_writer(rig)


def codex_keeps_its_conversation_beside_a_reviewer_and_a_side_chat(rig: Rig) -> None:
    set_up(rig, "codex")
    start(rig, "codex", "a", "--approve-for-me")
    session = converse(rig, "a", "apples")
    rig.submit(a="/side")
    rig.see("a", "Side chat")
    rig.submit(a="pears")
    rig.see("a", "ok: pears")
    rig.settle("a", state="idle", session=session, turns=1)
    rig.crash()
    assert_equal("verdicts", restore_verdicts(rig), {"a": "OK"})
    assert_equal("reply", reply_to(rig, "#recall"), "history: apples")


FOR_EACH_AGENT: list[object] = []
OTHERS = [
    claude_is_followed_into_its_agent_view,
    claude_with_a_second_writer_is_unproven,
    claude_is_unproven_after_a_command_in_a_stale_client,
    codex_keeps_its_conversation_beside_a_reviewer_and_a_side_chat,
]
