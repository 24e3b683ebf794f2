"""Damage, repair and rewind, proven by what the real agent then gives its model."""

import json
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from agents import converse, set_up, start
from rig import Rig, assert_equal

RESUME = {"claude": "--resume", "codex": "resume", "opencode": "--session"}
Lines = list[bytes]


def make_session(rig: Rig, kind: str) -> str:
    """Makes a session of three turns, of which the second runs a tool. Closes its pane, and returns its id."""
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
    """The prompts that the agent loads. The agent runs without a terminal, which is quicker and loads the same."""
    argv = {
        "claude": ("claude", "-p", "--resume", session),
        "codex": ("codex", "exec", "--skip-git-repo-check", "resume", session),
        "opencode": ("opencode", "run", "--session", session),
    }
    return rig.call(*argv[kind], "#recall").out.strip().removeprefix("history: ")


def find_line(lines: Lines, *needles: bytes, nth: int = 0) -> int:
    """The index of the `nth` line, from 0, that contains every needle."""
    matches = []
    for index, line in enumerate(lines):
        if all(needle in line for needle in needles):
            matches.append(index)
    return matches[nth]


def zero_line(lines: Lines, index: int, ending: bytes = b"\n") -> None:
    """Overwrites a line with NULs, as a power cut can. An empty `ending` overwrites its newline too."""
    lines[index] = b"\0" * (len(lines[index]) - len(ending)) + ending


def change_fields(lines: Lines, index: int, **changes: object) -> None:
    """Changes fields of a record. Fields that are None are left out."""
    changed = json.loads(lines[index]) | changes
    record = {key: value for key, value in changed.items() if value is not None}
    lines[index] = json.dumps(record).encode() + b"\n"


def check_repairs(rig: Rig, kind: str, damages: list[Callable[[Lines], None]]) -> None:
    """Damages one session's file in each way in turn. After each repair, the agent must load every prompt."""
    session = make_session(rig, kind)
    path = Path(rig.json("info", session)["path"])
    sound = path.read_bytes()
    for damage in damages:
        lines = sound.splitlines(keepends=True)
        damage(lines)
        path.write_bytes(b"".join(lines))
        rig.json("diagnose", session, code=1)
        assert_equal(damage.__name__, rig.json("repair", session)["status"], "repaired")
        prompts = recall(rig, kind, session)
        assert all(word in prompts for word in ("apples", "pears", "plums")), f"{damage.__name__}: {prompts!r}"
        assert_equal(f"{damage.__name__}, once resumed", rig.json("diagnose", session)["messages_hidden"], 0)


def claude_damage(rig: Rig) -> None:
    def gap_with_a_stale_leaf(lines: Lines) -> None:
        zero_line(lines, find_line(lines, b"turn_duration", nth=1))
        lines.append(lines[find_line(lines, b"leafUuid")])

    def explicit_leaf(lines: Lines) -> None:
        lines.append(lines[find_line(lines, b"leafUuid")])
        change_fields(lines, -1, explicit=True)

    def swallowed_prompt(lines: Lines) -> None:
        second_prompt = find_line(lines, b"turnOrigin", nth=1)
        lines[second_prompt] = b"\0" * 64 + lines[second_prompt]

    def progress_fork(lines: Lines) -> None:
        """The third prompt hangs from a progress record that follows the first turn, which hides the second."""
        first_turn_end = find_line(lines, b"turn_duration")
        third_prompt = find_line(lines, b"turnOrigin", nth=2)
        change_fields(lines, third_prompt, parentUuid="p")
        lines.insert(third_prompt, lines[first_turn_end])
        change_fields(
            lines, third_prompt, type="progress", uuid="p", parentUuid=json.loads(lines[first_turn_end])["uuid"]
        )

    def lost_result(lines: Lines) -> None:
        del lines[find_line(lines, b"toolUseResult")]

    def lost_call(lines: Lines) -> None:
        del lines[find_line(lines, b"parentUuid", b'"type":"tool_use"')]

    damages = [gap_with_a_stale_leaf, explicit_leaf, swallowed_prompt, progress_fork, lost_result, lost_call]
    check_repairs(rig, "claude", damages)


def codex_damage(rig: Rig) -> None:
    def swallowed_prompt(lines: Lines) -> None:
        zero_line(lines, find_line(lines, b"response_item", b'"text":"plums"') - 1, b"")

    def zeroed_prompt(lines: Lines) -> None:
        zero_line(lines, find_line(lines, b"response_item", b'"text":"plums"'))

    def missing_prompt(lines: Lines) -> None:
        del lines[find_line(lines, b"response_item", b'"text":"plums"')]

    def no_ordinal(lines: Lines) -> None:
        change_fields(lines, -1, ordinal=None)

    def no_header(lines: Lines) -> None:
        zero_line(lines, 0)

    def index_ahead(lines: Lines) -> None:
        """Changes no line. Putting the sound file back leaves the last recall's turn in Codex's index alone."""

    check_repairs(rig, "codex", [swallowed_prompt, zeroed_prompt, missing_prompt, no_ordinal, no_header, index_ahead])


def opencode_damage(rig: Rig) -> None:
    session = make_session(rig, "opencode")
    with closing(sqlite3.connect(rig.home / ".local/share/opencode/opencode.db")) as database, database:
        database.execute("UPDATE part SET data = substr(data, 1, 20) WHERE data ->> 'text' = 'plums'")
    rig.json("diagnose", session, code=1)
    rig.json("repair", session)
    assert_equal("history", recall(rig, "opencode", session), "apples | #bash echo pears | plums")


def rewinds(rig: Rig, kind: str) -> None:
    session = make_session(rig, kind)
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
