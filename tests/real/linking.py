"""File writes, by the real agents."""

import json

from agents import AGENTS, set_up, start
from rig import Rig, same, until


def three_agents_write_one_file(rig: Rig) -> None:
    set_up(rig, *AGENTS)
    rig.call("git", "init", "-b", "main")
    for kind in AGENTS:
        start(rig, kind, kind, *(["--permission-mode", "acceptEdits"] if kind == "claude" else []))
        rig.submit(**{kind: f"#write {rig.project}/notes.txt"})
        rig.settle(kind, state="idle", turns=1)
    until("three conflicts", lambda: len(rig.decisions("write.conflict", "*", "path")) == 3)
    rows = json.loads(rig.run("link-candidates").out)
    pairs = sorted((*sorted([row["aAgent"], row["bAgent"]]), row["linkCount"]) for row in rows)
    same("pairs", pairs, [("claude", "codex", 1), ("claude", "opencode", 1), ("codex", "opencode", 1)])
    print(rig.run("status").out + rig.run("history").out)


FOR_EACH_AGENT = []
OTHERS = [three_agents_write_one_file]
