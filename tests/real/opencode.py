"""What people do in the real OpenCode: its commands and keys, its minimal interface, and switching unseen in tmux."""

import time
from collections.abc import Callable

from agents import converse, set_up, start, wait_until_bound
from rig import KEY_PAUSE_SECONDS, Rig, assert_equal, until
from starting import tell


def send_command(rig: Rig, name: str, command: str) -> None:
    rig.json("send", name, "--raw", command, "--timeout", 90)


def restore_verdict(rig: Rig, code: int = 0) -> str:
    rig.crash()
    return str(rig.json("restore", code=code)["panes"][0]["verdict"])


def press_in_tmux(rig: Rig, *keys: str) -> None:
    for key in keys:
        rig.call("tmux", "send-keys", key)
        time.sleep(2 * KEY_PAUSE_SECONDS)


def see_in_tmux(rig: Rig, text: str) -> None:
    until(f"{text!r} in tmux", lambda: text in rig.call("tmux", "capture-pane", "-p").out, 90)


def start_in_tmux(rig: Rig, command: str) -> None:
    press_in_tmux(rig, command, "Enter")
    see_in_tmux(rig, "ctrl+p")
    time.sleep(2)


def converse_in_tmux(rig: Rig, prompt: str, turns: int) -> str:
    press_in_tmux(rig, prompt, "Enter")
    rig.settle("opencode-1", state="idle", turns=turns)
    return wait_until_bound(rig, "opencode-1", prompt)


def open_tmux(rig: Rig) -> None:
    set_up(rig, "opencode")
    rig.call("tmux", "new-session", "-d", "-x", 160, "-y", 50, "sh")


def opencode_takes_each_kind_of_command(rig: Rig) -> None:
    set_up(rig, "opencode")
    own_command = rig.home / ".config/opencode/command/greet.md"
    own_command.parent.mkdir()
    own_command.write_text("hello $ARGUMENTS")
    rig.run("run", "-d", "--name", "a", "--", "opencode")
    tell(rig, "a", "apples")

    send_command(rig, "a", "!touch made")
    until("the shell command", (rig.project / "made").exists)
    for command, reply in (("/greet", "ok: hello"), ("/greet you", "ok: hello you")):
        assert_equal(command, rig.json("send", "a", "--raw", command, "--wait")["reply"].strip(), reply)
    send_command(rig, "a", "/new\n")
    assert_equal("after /new", tell(rig, "a", "#recall"), "history:")
    send_command(rig, "a", "/exit")
    until("the pane to close", lambda: not rig.pane("a"))


def opencode_mini_is_tracked_and_restored(rig: Rig) -> None:
    set_up(rig, "opencode")
    rig.run("run", "-d", "--name", "a", "--", "opencode", "--mini", "--replay-limit", 5)
    assert_equal("reply", tell(rig, "a", "apples"), "ok: apples")
    # A conversation that is written to within moments of a switch may be where that led, which is UNPROVEN.
    time.sleep(3)
    send_command(rig, "a", "/new")
    assert_equal("after /new", tell(rig, "a", "pears"), "ok: pears")
    tell(rig, "a", "plums")
    assert_equal("verdict", restore_verdict(rig), "OK")
    assert_equal("history", tell(rig, "a", "#recall"), "history: pears | plums")


def opencode_mini_is_ready_although_it_was_adopted_late(rig: Rig) -> None:
    open_tmux(rig)
    start_in_tmux(rig, "opencode --mini")
    rig.run("tmux", "adopt")
    assert_equal("reply", tell(rig, "opencode-1", "apples"), "ok: apples")
    first = rig.pane("opencode-1")["session"]
    press_in_tmux(rig, "/new", "Enter")
    assert converse_in_tmux(rig, "pears", turns=2) != first, "/new was not followed"


def opencode_switches_in_a_tmux_pane_from_before_the_adoption(rig: Rig) -> None:
    open_tmux(rig)
    rig.run("tmux", "adopt")
    start_in_tmux(rig, "opencode")
    first = converse_in_tmux(rig, "apples", turns=1)

    press_in_tmux(rig, "/new", "Enter")
    assert converse_in_tmux(rig, "pears", turns=2) != first, "/new was not followed"
    press_in_tmux(rig, "/sessions", "Enter", "Down", "Enter")
    assert_equal("conversation after /sessions", converse_in_tmux(rig, "plums", turns=3), first)

    rig.call("opencode", "run", "a stranger")
    time.sleep(3)
    rig.settle("opencode-1", session=first, turns=3)
    assert_equal("verdict", restore_verdict(rig, code=1), "UNPROVEN")
    assert_equal("history", tell(rig, "opencode-1", "#recall"), "history: apples | plums")


def opencode_names_its_conversation_in_a_later_tmux_pane(rig: Rig) -> None:
    open_tmux(rig)
    rig.run("tmux", "adopt")
    rig.call("tmux", "new-window", "sh")
    start_in_tmux(rig, "opencode")
    first = converse_in_tmux(rig, "apples", turns=1)
    send_command(rig, "opencode-1", "/new")
    rig.settle("opencode-1", session=None)
    assert converse_in_tmux(rig, "pears", turns=2) != first, "/new was not followed"
    press_in_tmux(rig, "/sessions", "Enter", "Down", "Enter")
    rig.settle("opencode-1", session=first, evidence="process")
    assert_equal("verdict", restore_verdict(rig), "OK")
    assert_equal("history", tell(rig, "opencode-1", "#recall"), "history: apples")


def opencode_is_followed_through_its_keys_and_a_fork(rig: Rig) -> None:
    set_up(rig, "opencode")
    start(rig, "opencode", "a")
    first = converse(rig, "a", "apples")
    rig.press("a", "C-x", "n")
    second = converse(rig, "a", "pears")
    rig.submit(a="/fork")
    rig.see("a", "Full session")
    rig.press("a", "Enter")
    until("the fork", lambda: rig.pane("a")["session"] not in (first, second))
    converse(rig, "a", "plums")

    rig.press("a", "C-x", "l", "Down", "Enter")
    rig.settle("a", session=second, state="idle", turns=3)
    assert_equal("verdict", restore_verdict(rig), "OK")
    assert_equal("history", tell(rig, "a", "#recall"), "history: pears")


def opencode_works_where_its_conversation_was_moved(rig: Rig) -> None:
    set_up(rig, "opencode")
    worktree = rig.root / "worktree"
    rig.call("git", "init", "-q")
    rig.call("git", "-c", "user.name=u", "-c", "user.email=u@example.org", "commit", "--allow-empty", "-m", "start")
    rig.call("git", "worktree", "add", worktree)
    start(rig, "opencode", "a")
    session = converse(rig, "a", "apples")
    rig.submit(a="/move")
    rig.see("a", f"{worktree}")
    rig.press("a", "Down", "Enter")
    time.sleep(2)
    tell(rig, "a", "#bash touch before")

    assert_equal("verdict", restore_verdict(rig), "OK")
    tell(rig, "a", "#bash touch after")
    assert_equal("conversation", rig.pane("a")["session"], session)
    assert (worktree / "before").exists() and (worktree / "after").exists(), "a tool ran in another directory"


def opencode_for_a_pull_request_is_not_checked_out_again(rig: Rig) -> None:
    set_up(rig, "opencode")
    rig.call("git", "init", "-q")
    calls = rig.root / "calls"
    (rig.bin / "gh").write_text(f'#!/bin/sh\necho "$2" >> {calls}\n')
    (rig.bin / "gh").chmod(0o755)
    start(rig, "opencode", "a", "pr", "1")
    converse(rig, "a", "apples")
    assert_equal("verdict", restore_verdict(rig), "OK")
    assert_equal("history", tell(rig, "a", "#recall"), "history: apples")
    assert_equal("checkouts", calls.read_text().count("checkout"), 1)


FOR_EACH_AGENT: list[Callable[[Rig, str], None]] = []
OTHERS = [
    opencode_takes_each_kind_of_command,
    opencode_mini_is_tracked_and_restored,
    opencode_mini_is_ready_although_it_was_adopted_late,
    opencode_switches_in_a_tmux_pane_from_before_the_adoption,
    opencode_names_its_conversation_in_a_later_tmux_pane,
    opencode_is_followed_through_its_keys_and_a_fork,
    opencode_works_where_its_conversation_was_moved,
    opencode_for_a_pull_request_is_not_checked_out_again,
]
