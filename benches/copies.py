"""Benchmarks of proof and copies. The pane runs `cat`, and the benchmark writes its Claude Code transcript."""

import json
import random
import re
import subprocess
import time
import uuid
from pathlib import Path
from statistics import median

from measuring import BINARY, Rig, assert_equal, report
from panes import latency
from scaling import daemon_proc_directory

# Source code compresses as what agents read and write does.
TEXT = "".join(path.read_text() for path in sorted(Path(__file__).parents[1].glob("*/src/**/*.rs")))


class Conversation:
    """A transcript whose turns have two tool calls, and about 15 KB in seven records."""

    def __init__(self, rig: Rig, name: str) -> None:
        self.rig = rig
        self.name = name
        self.rng = random.Random(name)
        self.session = self.new_id()
        self.parent: str | None = None
        folder = rig.home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(rig.project))
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{self.session}.jsonl"

    def new_id(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def text(self, size: int) -> str:
        start = self.rng.randrange(len(TEXT) - size)
        return TEXT[start : start + size]

    def record(self, kind: str, **fields: object) -> bytes:
        parent, self.parent = self.parent, self.new_id()
        return json.dumps(
            {"parentUuid": parent, "type": kind, **fields, "uuid": self.parent, "sessionId": self.session}
        ).encode()

    def turn(self, tool_calls: int = 2) -> list[bytes]:
        records = [self.record("user", turnOrigin="human", message={"content": self.text(100)})]
        for _ in range(tool_calls):
            call = {"type": "tool_use", "id": self.new_id(), "name": "Bash", "input": {"command": self.text(80)}}
            result = {"type": "tool_result", "tool_use_id": call["id"], "content": self.text(6000)}
            records.append(self.record("assistant", message={"id": self.new_id(), "content": [call]}))
            records.append(self.record("user", message={"content": [result]}))
        reply = {"id": self.new_id(), "content": [{"type": "text", "text": self.text(300)}], "stop_reason": "end_turn"}
        return [*records, self.record("assistant", message=reply), self.record("system", subtype="turn_duration")]

    def append_turn(self, tool_calls: int = 2) -> None:
        with self.path.open("ab") as file:
            file.write(b"\n".join(self.turn(tool_calls)) + b"\n")

    def open(self, size: int) -> "Conversation":
        """Writes about `size` bytes, opens a pane on them, and waits until they are proven and copied."""
        self.append_turn()
        while self.path.stat().st_size < size:
            self.append_turn()
        program = self.rig.bin / "idle"
        program.write_text("#!/bin/sh\nexec cat\n")
        program.chmod(0o755)
        self.rig.run("run", "-d", "--name", self.name, "--agent", "claude", "--", "idle", "--resume", self.session)
        self.rig.settle(self.name, session=self.session)
        wait_until_quiet(self.rig)
        return self

    def copy(self) -> Path:
        return self.rig.root / f"state/copies/claude/{self.session}/current.copy"


def cpu_seconds(daemon: Path) -> float:
    return sum(int(task.read_text().split()[0]) for task in daemon.glob("task/*/schedstat")) / 1e9


def wait_until_quiet(rig: Rig) -> None:
    daemon = daemon_proc_directory(rig)
    used = -1.0
    while cpu_seconds(daemon) - used > 0.01:
        used = cpu_seconds(daemon)
        time.sleep(2)


def copies_announcing(rig: Rig) -> None:
    conversation = Conversation(rig, "a").open(2_000_000)
    events = subprocess.Popen([BINARY, "events", "--follow", "--json"], env=rig.env, stdout=subprocess.PIPE)
    settings = rig.home / ".config/paneward/config.toml"
    settings.parent.mkdir(parents=True)
    times: dict[str, list[float]] = {"true": [], "false": []}
    for enabled in ["true", "false"] * 10:
        settings.write_text(f"[copies]\nenabled = {enabled}\n")
        for _ in range(25):
            *work, end = conversation.turn()
            latency(conversation.path, b"\n".join(work), events, b"turn.began")
            times[enabled].append(latency(conversation.path, end, events, b"turn.ended"))
    report("a turn's end to its announcement, with copies", median(times["true"]) / median(times["false"]), "× without")


def copies_one_more_turn(rig: Rig) -> None:
    conversations = [Conversation(rig, f"p{size}").open(size) for size in (2_000_000, 200_000_000)]
    daemon = daemon_proc_directory(rig)
    used = [0.0, 0.0]
    turns = 60
    for _ in range(turns):
        for index, conversation in enumerate(conversations):
            before, copied = cpu_seconds(daemon), conversation.copy().stat().st_mtime_ns
            conversation.append_turn()
            time.sleep(0.5)
            used[index] += cpu_seconds(daemon) - before
            assert conversation.copy().stat().st_mtime_ns != copied, "the turn was not copied"
    unit = f"× one of 2 MB ({1000 * used[0] / turns:.1f} ms)"
    report("CPU to track, copy and prove a turn of 200 MB", used[1] / used[0], unit)


def copies_size(rig: Rig) -> None:
    """Each turn is copied by itself. Short turns are the worst case."""
    conversations = {calls: Conversation(rig, f"p{calls}").open(0) for calls in (0, 2)}
    worst = dict.fromkeys(conversations, 0.0)
    for turn in range(1000):
        for calls, conversation in conversations.items():
            conversation.append_turn(calls)
        time.sleep(0.25)
        for calls, conversation in conversations.items() if turn >= 900 else []:
            packed = subprocess.run(["zstd", "-3", "-c", conversation.path], capture_output=True, check=True).stdout
            worst[calls] = max(worst[calls], conversation.copy().stat().st_size / len(packed))
    report("a copy after 900 to 1,000 turns, at its largest", worst[2], f"× zstd -3 ({worst[0]:.2f} with short turns)")


def copies_first(rig: Rig) -> None:
    conversation = Conversation(rig, "a").open(2_000_000_000)
    daemon = daemon_proc_directory(rig)
    peak_mib = int((daemon / "status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    report(
        "the daemon's peak memory as it first proves and copies 2 GB",
        peak_mib,
        f"MiB ({cpu_seconds(daemon):.0f} s of CPU)",
    )
    whole = conversation.path.stat().st_size
    rig.run("close", "a")
    conversation.path.unlink()
    rig.run("recover", conversation.session)
    assert_equal("the size of what the copy puts back", conversation.path.stat().st_size, whole)


ROWS = [copies_announcing, copies_one_more_turn, copies_size, copies_first]
