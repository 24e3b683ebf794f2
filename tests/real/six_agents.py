"""Six real agents, driven through dialogs, a failure, a crash and a restore from `top` alone."""

import re

from agents import set_up
from answering import CODEX_PROMPT, command_that_asks
from rig import BINARY, Rig, assert_equal, until

PANES = {"api": "claude", "docs": "claude", "infra": "codex", "tests": "codex", "web": "opencode", "shop": "opencode"}
PATIENCE_SECONDS = 120


def open_top(rig: Rig) -> None:
    rig.window("top", "sh", "-c", 'stty cols 80 rows 24; exec "$0" top', BINARY)
    see(rig, r"^6 panes")


def see(rig: Rig, pattern: str) -> None:
    rig.see("top", pattern, PATIENCE_SECONDS)


def see_row(rig: Rig, name: str, pattern: str) -> None:
    see(rig, rf"^. {name} +\w+ +{pattern}")


def choose(rig: Rig, name: str) -> None:
    """Clicks on the pane's row. The rows may change places meanwhile."""

    def click() -> bool:
        rows = rig.screen("top").splitlines()
        if any(re.match(f"{name}  .*─", row) for row in rows):
            return True
        for number, row in enumerate(rows, 1):
            if re.match(f". {name} ", row):
                rig.tmux("send-keys", "-t", "=top:", "-l", f"\x1b[<0;4;{number}M\x1b[<0;4;{number}m")
        return False

    until(f"{name} to be chosen", click, PATIENCE_SECONDS)


def enter_text(rig: Rig, name: str, key: str, text: str) -> None:
    choose(rig, name)
    rig.press("top", key)
    rig.submit(top=text)


def answer_a_dialog(rig: Rig, name: str, key: str) -> None:
    enter_text(rig, name, "s", CODEX_PROMPT if PANES[name] == "codex" else "#bash touch ask")
    see_row(rig, name, "blocked")
    see(rig, r"^Asks: [\s\S]*touch ask")
    # A key is ignored until there has been time to read the dialog.
    rig.press("top", "Space", key)
    if "asks this" in rig.screen("top"):
        rig.press("top", key)
    see_row(rig, name, r"(done|idle) \S+ +2 ")
    made = rig.project / "ask"
    assert_equal(f"the file after {key} for {name}", made.exists(), key == "y")
    made.unlink(missing_ok=True)


def are_driven_from_top(rig: Rig) -> None:
    set_up(rig, *set(PANES.values()))
    for name, kind in PANES.items():
        rig.run("run", "-d", "--name", name, "--", *command_that_asks(kind))
    open_top(rig)
    for name in PANES:
        enter_text(rig, name, "s", f"hello {name}")
        see_row(rig, name, r"(done|idle) \S+ +1 +yes")
    for name, key in zip(PANES, "ynynyn", strict=True):
        answer_a_dialog(rig, name, key)

    enter_text(rig, "docs", "s", "#fail 400")
    see_row(rig, "docs", "failed")
    see(rig, "^Failed: .*mock failure")
    enter_text(rig, "docs", "R", "manual")
    choose(rig, "infra")
    rig.press("top", "p")
    see_row(rig, "infra", "parked")
    enter_text(rig, "api", "s", "#sleep 300")
    see_row(rig, "api", "busy")

    rig.crash()
    open_top(rig)
    see(rig, "5 down")
    rig.press("top", "a")
    see(rig, "came back")
    assert_equal("verdicts", set(rig.decisions("restore.ended", "*", "verdict")), {"OK"})
    rig.press("top", "Escape")
    for name in PANES:
        renamed = "manual" if name == "docs" else name
        enter_text(rig, renamed, "s", "#recall")
        see(rig, f"history: hello {name}")
