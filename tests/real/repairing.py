"""Damage, repair and rewind, proven by what the real agent then gives its model."""

import json
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from agents import converse, set_up, start
from rig import Rig, same

RESUME = {"claude": "--resume", "codex": "resume", "opencode": "--session"}
Lines = list[bytes]


def history(rig: Rig, kind: str) -> str:
    """Three turns, of which the second runs a tool."""
    set_up(rig, kind)
    start(rig, kind, "a")
    converse(rig, "a", "apples")
    rig.submit(a="#bash echo pears")
    rig.settle("a", state="idle", turns=2)
    session = converse(rig, "a", "plums")
    assert "is open in" in rig.run("rewind", session, "--to", 1).err, "a live conversation was not refused"
    rig.run("close", "a")
    return session


def recall(rig: Rig, kind: str, session: str) -> str:
    """Without a terminal, which is quicker and loads the same history."""
    argv = {
        "claude": ("claude", "-p", "--resume", session),
        "codex": ("codex", "exec", "--skip-git-repo-check", "resume", session),
        "opencode": ("opencode", "run", "--session", session),
    }
    return rig.call(*argv[kind], "#recall").out.strip().removeprefix("history: ")


def find(lines: Lines, *needles: bytes, nth: int = 0) -> int:
    return [n for n, line in enumerate(lines) if all(needle in line for needle in needles)][nth]


def zero(lines: Lines, n: int, ending: bytes = b"\n") -> None:
    lines[n] = b"\0" * (len(lines[n]) - len(ending)) + ending


def amend(lines: Lines, n: int, **changes: object) -> None:
    record = {key: value for key, value in (json.loads(lines[n]) | changes).items() if value is not None}
    lines[n] = json.dumps(record).encode() + b"\n"


def try_each(rig: Rig, kind: str, damages: list[Callable[[Lines], None]]) -> None:
    session = history(rig, kind)
    path = Path(rig.json("info", session)["path"])
    sound = path.read_bytes()
    for damage in damages:
        lines = sound.splitlines(keepends=True)
        damage(lines)
        path.write_bytes(b"".join(lines))
        rig.json("diagnose", session, code=1)
        same(damage.__name__, rig.json("repair", session)["status"], "repaired")
        prompts = recall(rig, kind, session)
        assert all(word in prompts for word in ("apples", "pears", "plums")), f"{damage.__name__}: {prompts!r}"
        same(f"{damage.__name__}, once resumed", rig.json("diagnose", session)["messages_hidden"], 0)


def claude_damage(rig: Rig) -> None:
    def gap_with_a_stale_leaf(lines: Lines) -> None:
        zero(lines, find(lines, b"turn_duration", nth=1))
        lines.append(lines[find(lines, b"leafUuid")])

    def explicit_leaf(lines: Lines) -> None:
        lines.append(lines[find(lines, b"leafUuid")])
        amend(lines, -1, explicit=True)

    def swallowed_prompt(lines: Lines) -> None:
        n = find(lines, b"turnOrigin", nth=1)
        lines[n] = b"\0" * 64 + lines[n]

    def progress_fork(lines: Lines) -> None:
        first, n = find(lines, b"turn_duration"), find(lines, b"turnOrigin", nth=2)
        amend(lines, n, parentUuid="p")
        lines.insert(n, lines[first])
        amend(lines, n, type="progress", uuid="p", parentUuid=json.loads(lines[first])["uuid"])

    def lost_result(lines: Lines) -> None:
        del lines[find(lines, b"toolUseResult")]

    def lost_call(lines: Lines) -> None:
        del lines[find(lines, b"parentUuid", b'"type":"tool_use"')]

    damages = [gap_with_a_stale_leaf, explicit_leaf, swallowed_prompt, progress_fork, lost_result, lost_call]
    try_each(rig, "claude", damages)


def codex_damage(rig: Rig) -> None:
    def swallowed_prompt(lines: Lines) -> None:
        zero(lines, find(lines, b"response_item", b'"text":"plums"') - 1, b"")

    def zeroed_prompt(lines: Lines) -> None:
        zero(lines, find(lines, b"response_item", b'"text":"plums"'))

    def missing_prompt(lines: Lines) -> None:
        del lines[find(lines, b"response_item", b'"text":"plums"')]

    def no_ordinal(lines: Lines) -> None:
        amend(lines, -1, ordinal=None)

    def no_header(lines: Lines) -> None:
        zero(lines, 0)

    def index_ahead(lines: Lines) -> None:
        """The last run's turn is in the index, and no longer in the file."""

    try_each(rig, "codex", [swallowed_prompt, zeroed_prompt, missing_prompt, no_ordinal, no_header, index_ahead])


def opencode_damage(rig: Rig) -> None:
    session = history(rig, "opencode")
    with closing(sqlite3.connect(rig.home / ".local/share/opencode/opencode.db")) as database, database:
        database.execute("UPDATE part SET data = substr(data, 1, 20) WHERE data ->> 'text' = 'plums'")
    rig.json("diagnose", session, code=1)
    rig.json("repair", session)
    same("history", recall(rig, "opencode", session), "apples | #bash echo pears | plums")


def rewinds(rig: Rig, kind: str) -> None:
    session = history(rig, kind)
    rig.json("rewind", session, "--to", 1)
    rig.json("undo", session)
    rig.json("rewind", session, "--to", 2)
    start(rig, kind, "b", RESUME[kind], session)
    assert "plums" not in rig.screen("b"), "the screen shows the dropped turn"
    rig.submit(b="#recall")
    rig.see("b", r"history: apples \| #bash echo pears *$")
    time.sleep(1)
    rig.run("close", "b")
    assert "moved on" in rig.run("undo", session).err, "undo would have lost a turn"


FOR_EACH_AGENT = [rewinds]
OTHERS = [claude_damage, codex_damage, opencode_damage]
