"""Transcripts that are made record by record, and what the real agents send to their model when they resume one.

Each message holds a *mark* of its own, such as `M7M`, by which it is found in the model's request.
"""

import json
import re
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from rig import Rig

Json = dict[str, Any]
MARK = re.compile(r"M\d+M")


def log_requests(rig: Rig) -> dict[str, str]:
    """The variable that makes a mock model keep its requests for `Transcript.resume`."""
    return {"MOCK_LOG": str(rig.root / "requests.jsonl")}


class Transcript:
    def __init__(self, rig: Rig, session: str, path: Path, resume_command: list[str]) -> None:
        self.rig = rig
        self.session = session
        self.path = path
        self.resume_command = resume_command
        # A record, or the bytes of a damaged line.
        self.lines: list[Json | bytes] = []
        self.marks = 0
        self.now = datetime.now(UTC) - timedelta(hours=9)

    def mark(self) -> str:
        self.marks += 1
        return f"M{self.marks}M"

    def tick(self, seconds: float) -> str:
        self.now += timedelta(seconds=seconds)
        return self.now.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def save(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(b"".join(encode(line) for line in self.lines))

    def resume(self) -> Json | None:
        """The request that the agent makes for one more prompt, or None if it makes none. The file is put back."""
        requests = Path(log_requests(self.rig)["MOCK_LOG"])
        requests.write_text("")
        before = self.path.read_bytes()
        self.rig.call(*self.resume_command, "#recall")
        self.path.write_bytes(before)
        # Codex's indexes now describe the turn that was taken out again.
        for index in self.rig.home.glob(".codex/*.sqlite*"):
            index.unlink()
        for line in requests.read_text().splitlines():
            request: Json = json.loads(line)
            if "#recall" in line and not request.get("text", {}).get("format"):
                return request
        return None


def encode(line: Json | bytes) -> bytes:
    return line if isinstance(line, bytes) else json.dumps(line, separators=(",", ":")).encode() + b"\n"


def marks_in(value: object) -> list[str]:
    return MARK.findall(json.dumps(value))


class ClaudeTranscript(Transcript):
    """Each new record is the child of `last`."""

    def __init__(self, rig: Rig) -> None:
        session = str(uuid.uuid4())
        folder = rig.home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(rig.project))
        super().__init__(rig, session, folder / f"{session}.jsonl", ["claude", "-p", "--resume", session])
        self.last: str | None = None
        self.pause = 40.0

    def add(self, kind: str, **fields: object) -> Json:
        parent, self.last = self.last, str(uuid.uuid4())
        record = {
            "parentUuid": parent,
            "isSidechain": False,
            "type": kind,
            "uuid": self.last,
            "timestamp": self.tick(self.pause),
            "cwd": str(self.rig.project),
            "sessionId": self.session,
            "version": "2.1.358",
            **fields,
        }
        self.lines.append(record)
        return record

    def user(self, content: object, **fields: object) -> Json:
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, block: Json, message_id: str | None = None) -> Json:
        message = {
            "id": message_id or f"msg_{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "content": [block],
            "model": "claude-sonnet-4-6",
            "stop_reason": "tool_use" if block["type"] == "tool_use" else "end_turn",
            "usage": {"input_tokens": 9, "output_tokens": 3},
        }
        return self.add("assistant", message=message)

    def prompt(self) -> Json:
        return self.user(self.mark())

    def reply(self) -> Json:
        return self.assistant({"type": "text", "text": self.mark()})

    def call(self, message_id: str | None = None) -> Json:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": "Bash"}
        return self.assistant(block | {"input": {"command": f"echo {self.mark()}"}}, message_id)

    def result(self, call: Json, *blocks: Json) -> Json:
        call_id = call["message"]["content"][0]["id"]
        content = [{"type": "text", "text": self.mark()}, *blocks]
        return self.user([{"type": "tool_result", "tool_use_id": call_id, "content": content}])

    def progress(self) -> Json:
        return self.add("progress", data={"type": "bash_progress"})

    def end_turn(self) -> Json:
        return self.add("system", subtype="turn_duration", durationMs=5)

    def compact(self) -> None:
        replaced, self.last = self.last, None
        metadata = {"trigger": "manual", "preTokens": 9}
        self.add("system", subtype="compact_boundary", logicalParentUuid=replaced, compactMetadata=metadata)
        self.user(self.mark(), isCompactSummary=True)

    def name_leaf(self) -> None:
        self.lines.append({"type": "last-prompt", "leafUuid": self.last, "sessionId": self.session})


class CodexTranscript(Transcript):
    """A rollout as Codex writes it today if `is_numbered`, or else as it did before it numbered its records."""

    def __init__(self, rig: Rig, is_numbered: bool) -> None:
        session = f"019c0000-0000-7000-8000-{uuid.uuid4().hex[:12]}"
        path = rig.home / f".codex/sessions/2026/01/27/rollout-2026-01-27T10-00-00-{session}.jsonl"
        super().__init__(rig, session, path, ["codex", "exec", "--skip-git-repo-check", "resume", session])
        self.is_numbered = is_numbered
        self.turn = ""
        header = {"originator": "codex-tui", "source": "cli", "model_provider": "mock", "cli_version": "0.130.0"}
        if is_numbered:
            header |= {"history_mode": "paginated", "cli_version": "0.177.3"}
        self.add("session_meta", id=session, timestamp=self.tick(0), cwd=str(rig.project), **header)

    def add(self, kind: str, **payload: object) -> Json:
        ordinal = {"ordinal": len(self.lines)} if self.is_numbered else {}
        record = {"timestamp": self.tick(2), **ordinal, "type": kind, "payload": payload}
        self.lines.append(record)
        return record

    def echo(self, item_type: str, block: Json) -> None:
        item = {"type": item_type, "id": str(uuid.uuid4()), "content": [block]}
        self.add("event_msg", type="item_completed", thread_id=self.session, turn_id=self.turn, item=item)

    def start_turn(self) -> None:
        self.turn = str(uuid.uuid4())
        self.add("event_msg", type="task_started", turn_id=self.turn)

    def prompt(self, *blocks: Json) -> Json:
        text = self.mark()
        record = self.add("response_item", **codex_message("user", text, *blocks))
        if self.is_numbered:
            self.echo("UserMessage", {"type": "text", "text": text, "text_elements": []})
        else:
            self.add("event_msg", type="user_message", message=text, images=[])
        return record

    def reply(self) -> Json:
        text = self.mark()
        if self.is_numbered:
            self.echo("AgentMessage", {"type": "Text", "text": text})
        else:
            self.add("event_msg", type="agent_message", message=text)
        return self.add("response_item", **codex_message("assistant", text))

    def tool(self, output: object = "done") -> None:
        """A call and its output. They have no marks, since they do not count as messages."""
        call_id = f"call_{uuid.uuid4().hex}"
        self.add("response_item", type="function_call", name="view_image", arguments="{}", call_id=call_id)
        self.add("response_item", type="function_call_output", call_id=call_id, output=output)

    def end_turn(self) -> None:
        self.add("event_msg", type="task_complete", turn_id=self.turn, last_agent_message=None)

    def roll_back(self, turns: int) -> None:
        self.add("event_msg", type="thread_rolled_back", num_turns=turns)


def codex_message(role: str, text: str, *blocks: Json) -> Json:
    block_type = "output_text" if role == "assistant" else "input_text"
    return {"type": "message", "role": role, "content": [{"type": block_type, "text": text}, *blocks]}
