"""How the real agents start: at dialogs, under other names and behind wrappers."""

import json
import shutil

from agents import set_up
from rig import Rig, assert_equal


def tell(rig: Rig, name: str, text: str) -> str:
    return str(rig.json("send", name, text, "--wait", "--timeout", 90)["reply"]).strip()


def claude_dialogs_at_start(rig: Rig) -> None:
    set_up(rig, "claude")
    settings = rig.home / ".claude.json"
    accepted = json.loads(settings.read_text())
    # Claude Code has no registry file at the trust dialog. It reports the notice only after it has reported being idle.
    dialogs: dict[str, dict[str, object]] = {
        "trust": {"projects": {}},
        "notice": {"hasSeenAutoDefaultNudge": False, "hasSeenAutoDefaultNotice": False},
    }
    for name, change in dialogs.items():
        settings.write_text(json.dumps(accepted | change))
        rig.run("run", "-d", "--name", name, "--", "claude")
        assert_equal("reason", rig.json("send", name, "intruder", "--timeout", 30, code=1)["stopped"], "blocked")
        rig.settle(name, state="blocked")
        rig.run("close", name)


def claude_renamed_behind_a_pty(rig: Rig) -> None:
    """Also shows that a tool's `cd` does not move the restore."""
    set_up(rig, "claude")
    shutil.move(rig.bin / "claude", rig.bin / "linked")
    shutil.copy(rig.bin / "linked", rig.bin / "helper")
    (rig.bin / "recorded").write_text('#!/bin/sh\nexec script -qc "helper $*" /dev/null\n')
    (rig.bin / "recorded").chmod(0o755)
    rig.run("run", "-d", "--name", "a", "--", "recorded")
    tell(rig, "a", "#bash mkdir sub; cd sub")
    rig.settle("a", agent="claude", evidence="process", turns=1)

    rig.crash()
    assert_equal("verdict", rig.json("restore")["panes"][0]["verdict"], "OK")
    assert_equal("directory", rig.pane("a")["cwd"], str(rig.project))
    assert_equal("reply", tell(rig, "a", "#recall"), "history: #bash mkdir sub; cd sub")


FOR_EACH_AGENT = []
OTHERS = [claude_dialogs_at_start, claude_renamed_behind_a_pty]
