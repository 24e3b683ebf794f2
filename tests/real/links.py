"""Links and conflicts between the real agents, when they write the same file."""

import json

from agents import MAIN_AGENTS, set_up, start
from rig import Rig, assert_equal, until


def three_agents_write_one_file(rig: Rig) -> None:
    set_up(rig, *MAIN_AGENTS)
    rig.call("git", "init", "-b", "main")
    for kind in MAIN_AGENTS:
        flags = ["--permission-mode", "acceptEdits"] if kind == "claude" else []
        start(rig, kind, kind, *flags)
        rig.submit(**{kind: f"#write {rig.project}/notes.txt"})
        rig.settle(kind, state="idle", turns=1)
    until("three conflicts", lambda: len(rig.decisions("write.conflict", "*", "path")) == 3)
    pairs = []
    for row in json.loads(rig.run("link-candidates").out):
        first, second = sorted([row["aAgent"], row["bAgent"]])
        pairs.append((first, second, row["linkCount"]))
    assert_equal("pairs", sorted(pairs), [("claude", "codex", 1), ("claude", "opencode", 1), ("codex", "opencode", 1)])
    print(rig.run("status").out + rig.run("history").out)


FOR_EACH_AGENT = []
OTHERS = [three_agents_write_one_file]
