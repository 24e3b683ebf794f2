"""Seeded benchmark inputs, shaped after published figures for real files."""

import json
import random
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

Record = dict[str, object]
EPOCH = datetime(2026, 7, 8, tzinfo=UTC)
WORDS = ["fn", "let", '"quoted"', "naïve", "path\\to", "{\n", "}\n", "return", "the", "result", "session", "event"]
KILO_INDEXES = [
    "message (session_id, time_created, id)",
    "part (message_id, id)",
    "part (session_id)",
    "event (aggregate_id, seq)",
    "event (aggregate_id, type, seq)",
]


def stamp(seconds: float) -> str:
    """The timestamp of this many seconds after EPOCH."""
    return (EPOCH + timedelta(seconds=seconds)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def seconds_of(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def prose(rng: random.Random, size: int) -> str:
    return " ".join(rng.choices(WORDS, k=size // 6))


def amplifier_log(turns: int) -> Iterator[Record]:
    """An Amplifier event log, in which each turn has four model calls and four tool calls."""
    rng = random.Random(1)
    history = [{"role": "user", "content": prose(rng, 2_000)} for _ in range(32)]
    tool_output = prose(rng, 12_000)
    block = prose(rng, 600)

    def record(at: float, event: str, **data: object) -> Record:
        return {
            "ts": stamp(at),
            "lvl": "INFO",
            "schema": {"name": "amplifier.log", "ver": "1.0.0"},
            "event": event,
            "session_id": "0b0e7a52-5c0f-4d53-9d0e-6a1f3c2b9e77",
            "data": {"parent_id": None, **data},
        }

    yield record(0, "session:start")
    yield record(0, "session:config", raw={"working_dir": "/home/user/project", "project_dir": "/home/user/project"})
    for turn in range(turns):
        at = turn * 60.0
        yield record(at, "prompt:submit", prompt=f"step {turn}")
        yield record(at, "execution:start")
        for _ in range(4):
            yield record(at, "provider:request")
            yield record(at, "llm:request", raw={"messages": history})
            yield record(at, "llm:response", raw={"content": block})
            for _ in range(8):
                yield record(at, "content_block:start")
                yield record(at, "content_block:end", block={"text": block})
            yield record(at, "tool:pre", tool_name="read_file", tool_input={"path": "src/lib.rs"})
            # A payload that only looks like a lifecycle record.
            yield record(at, "tool:post", result={"output": tool_output, "echo": {"event": "prompt:complete"}})
        yield record(at + 30, "execution:end")
        yield record(at + 30, "orchestrator:complete") | {"status": "success"}
        yield record(at + 30, "prompt:complete", response=block)


def ledger(records: int) -> Iterator[Record]:
    """A ledger in which some records supersede or repeat the one before."""
    rng = random.Random(2)
    waves = [
        {"wave": wave, "role": "impl", "agent_count": 4, "files_changed": 9, "notes": prose(rng, 170)}
        for wave in range(5)
    ]
    for number in range(records):
        row: Record = {
            "session_id": f"main-session-{number}",
            "status": "completed",
            "started_at": stamp(number * 600),
            "completed_at": stamp(number * 600 + 500),
            "branch": "main",
            "waves": waves,
        }
        if number % 20 == 0:
            row["status"] = "abandoned"
        elif number % 40 == 1:
            row["supersedes"] = f"main-session-{number - 1}"
            row["started_at"] = stamp((number - 1) * 600)
        elif number % 100 == 7:
            row["session_id"] = f"main-session-{number - 1}"
        yield row


def transcript(turns: int, output_bytes: int) -> Iterator[Record]:
    """An Amplifier transcript, with one tool call in each turn."""
    rng = random.Random(3)
    output = prose(rng, output_bytes)
    reply = prose(rng, 600)
    for turn in range(turns):
        yield {"role": "user", "content": f"step {turn}", "metadata": {"timestamp": stamp(turn)}}
        yield {"role": "assistant", "content": "", "tool_calls": [{"id": f"toolu_{turn:020}", "tool": "bash"}]}
        yield {"role": "tool", "name": "bash", "tool_call_id": f"toolu_{turn:020}", "content": output}
        yield {"role": "assistant", "content": [{"type": "text", "text": reply}]}


def recorded(sample: str, turns: int) -> Iterator[Record]:
    """A recording's turn again and again, with its trimmed payloads filled in."""
    payload = json.dumps(prose(random.Random(4), 8_000))
    text = (Path(__file__).parents[1] / "tests/samples" / sample).read_text().replace('"[trimmed]"', payload)
    records = [json.loads(line) for line in text.splitlines()]
    for _ in range(turns):
        yield from records


def with_large_write(sample: str) -> str:
    """A recording of one turn, in which the file that the model writes has 30 KB."""
    contents = json.dumps(prose(random.Random(4), 30_000), ensure_ascii=False)[1:-1]
    return (Path(__file__).parents[1] / "tests/samples" / sample).read_text().replace("written by mock", contents)


def writing_turns(sample: str, turns: int) -> Iterator[Record]:
    """A recording of a file write again and again, with other ids each time. What precedes its prompt comes once."""
    text = with_large_write(sample)
    prompt_start = text.rfind("\n", 0, text.index("#write")) + 1
    yield from map(json.loads, text[:prompt_start].splitlines())
    for turn in range(turns):
        renamed = re.sub(r'("(?:id|parentId|uuid|parentUuid)":")', rf"\g<1>{turn}-", text[prompt_start:])
        yield from map(json.loads, renamed.splitlines())


def kilo_database(path: Path, turns: int) -> Path:
    """Kilo's recorded file write again and again, a minute apart, with the indexes that the recording leaves out."""
    statements = with_large_write("kilo/write-file.sql")
    rows = re.findall(r"^INSERT INTO (?:message|part|event) VALUES.*$", statements, re.MULTILINE)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(statements)
        for turn in range(1, turns):
            for row in rows:
                row = re.sub(r"\b(msg|prt|evt)_", rf"\1_z{turn:05}", row)
                row = re.sub(r"\b17987\d{8}\b", lambda time, turn=turn: str(int(time[0]) + 60_000 * turn), row)  # type: ignore[misc]
                database.execute(re.sub(r"^(INSERT INTO event VALUES\('\w+','\w+',)", rf"\g<1>{100 * turn}+", row))
        for number, index in enumerate(KILO_INDEXES):
            database.execute(f"CREATE INDEX index_{number} ON {index}")
    return path


def write(path: Path, records: Iterable[Record]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as out:
        out.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return path
