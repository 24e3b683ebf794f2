"""A pane's copy of a real agent's screen, beside the tmux window that got the agent's own output."""

from collections.abc import Callable

from agents import AGENTS, converse, set_up, start
from rig import BINARY, Rig, assert_equal, until

STATE = "#{cursor_x},#{cursor_y} #{cursor_flag} #{alternate_on} #{mouse_any_flag} #{keypad_cursor_flag}"


def rows(text: str) -> list[str]:
    return [row.rstrip() for row in text.rstrip().splitlines()]


def shown(rig: Rig, window: str) -> list[str]:
    """A window's state, scrollback and screen."""
    state = rig.tmux("display", "-p", "-t", f"={window}:", STATE)
    return rows(state + rig.tmux("capture-pane", "-p", "-S", "-", "-t", f"={window}:"))


def assert_same_after_attaching(rig: Rig, window: str, columns: int, lines: int) -> None:
    rig.tmux("new-session", "-d", "-s", window, "-x", columns, "-y", lines, BINARY, "attach", "a")
    try:
        until("the same screen", lambda: shown(rig, window) == shown(rig, "a"))
    except AssertionError:
        assert_equal("the attached window", shown(rig, window), shown(rig, "a"))


def is_drawn_again_as_it_was(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    start(rig, kind, "a")
    converse(rig, "a", "one")
    # Codex may take so many fast keys for a paste, and the Enter after them for a line break.
    assert_equal("send's exit", rig.run("send", "a", "中文 " + " ".join(f"word{n}" for n in range(60))).code, 0)
    rig.settle("a", turns=2, state="idle")
    assert_same_after_attaching(rig, "second", 160, 50)
    until("the same rows", lambda: rows(rig.run("read", "a").out) == rows(rig.tmux("capture-pane", "-p", "-t", "=a:")))

    rig.tmux("kill-session", "-t", "=second")
    rig.tmux("resize-window", "-t", "=a:", "-x", 100, "-y", 20)
    rig.see("a", AGENTS[kind].ready_pattern)
    converse(rig, "a", "three")
    assert_same_after_attaching(rig, "third", 100, 20)


FOR_EACH_AGENT = [is_drawn_again_as_it_was]
OTHERS: list[Callable[[Rig], None]] = []
