#!/usr/bin/env python3
"""Stands in for Amplifier, which is a Python program too: it answers each line, and writes what Amplifier would."""

import json
import sys
import uuid
from pathlib import Path

SESSION = sys.argv[2] if sys.argv[1:2] == ["resume"] else str(uuid.uuid4())
DIRECTORY = Path.home() / ".amplifier/projects" / str(Path.cwd()).replace("/", "-") / "sessions" / SESSION


def append(name: str, **record: object) -> None:
    DIRECTORY.mkdir(parents=True, exist_ok=True)
    with (DIRECTORY / name).open("a") as file:
        file.write(json.dumps(record) + "\n")


print("\x1b[?2004h> ", end="", flush=True)
for line in sys.stdin:
    prompt = line.replace("\x1b[200~", "").replace("\x1b[201~", "").strip()
    append("events.jsonl", event="session:start", session_id=SESSION)
    append("events.jsonl", event="prompt:submit", data={"prompt": prompt})
    append("transcript.jsonl", role="user", content=prompt)
    append("transcript.jsonl", role="assistant", content="ok")
    append("events.jsonl", event="orchestrator:complete", status="success")
    print("ok\n> ", end="", flush=True)
