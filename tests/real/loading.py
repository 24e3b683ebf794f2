"""A differential test: what paneward says a resume would load, against what the real agent sends to its model.

Each seed makes one transcript with random history and damage. The two must agree before a repair and after it.
PANEWARD_SEEDS=FIRST-LAST chooses other seeds than the few that CI runs.
"""

import base64
import copy
import json
import os
import random
import uuid
from collections.abc import Callable, Iterator
from unittest.mock import patch

from agents import set_up
from rig import Rig, assert_equal
from transcripts import (
    ClaudeTranscript,
    CodexTranscript,
    Json,
    Transcript,
    codex_message,
    encode,
    log_requests,
    marks_in,
)

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAIAAAACCAAAAABX3VL4AAAAC0lEQVR4nGNgAAEAAAYAAf6MZ8gAAAAASUVORK5CYII="
NOT_AN_IMAGE = base64.b64encode(b"<html>404</html>").decode()
# Codex knows a compaction's summary by this start.
SUMMARY = (
    "Another language model started to solve this problem and produced a summary of its thinking process. You also"
    " have access to the state of the tools that were used by that language model. Use this to build on the work that"
    " has already been done and avoid duplicating work. Here is the summary produced by the other language model, use"
    " the information in this summary to assist with your own analysis:\n"
)


def seeds() -> range:
    first, last = os.environ.get("PANEWARD_SEEDS", "1-10").split("-")
    return range(int(first), int(last) + 1)


def objects_in(value: object) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from objects_in(item)


def has_refused_image(request: Json | None) -> bool:
    """The generators make one valid image, so the real API would refuse any other."""
    for block in objects_in(request):
        if block.get("type") == "image" and (block["source"]["media_type"], block["source"]["data"]) != (
            "image/png",
            PNG,
        ):
            return True
        if block.get("type") == "input_image" and not block["image_url"].startswith("data:image/png;base64,iVBOR"):
            return True
    return False


def compare(transcript: Transcript) -> tuple[Json, list[str]]:
    """Returns the diagnosis and the marks that the model got, if the two agree."""
    diagnosis: Json = json.loads(transcript.rig.run("diagnose", transcript.session, "--json").out)
    request = transcript.resume()
    sent = marks_in(request)
    assert_equal(f"messages loaded, for {sent}", diagnosis["messages_loaded"], len(sent))
    assert diagnosis["status"] == "broken" or not has_refused_image(request), "a refused image is missed"
    return diagnosis, sent


def check(transcript: Transcript, expected: list[str]) -> None:
    """`expected` has the marks that the model must get after a repair."""
    transcript.save()
    before, sent = compare(transcript)
    if before["status"] == "broken":
        assert_equal("repair", transcript.rig.json("repair", transcript.session)["status"], "repaired")
        after, sent = compare(transcript)
        assert_equal("after the repair", (after["status"], after["messages_hidden"]), ("healthy", 0))
    assert_equal(f"missing from {sent}", [mark for mark in expected if mark not in sent], [])


def check_seeds(rig: Rig, kind: str, generate: Callable[[Rig, random.Random], tuple[Transcript, list[str]]]) -> None:
    # Later scenarios run in this process too, and their mocks must not inherit the variable.
    with patch.dict(os.environ, log_requests(rig)):
        set_up(rig, kind)
    # The runner replays a journal after each scenario, and only a daemon writes one.
    rig.run("run", "-d", "--", "true")
    failures = []
    for seed in seeds():
        transcript, expected = generate(rig, random.Random(seed))
        try:
            check(transcript, expected)
        except AssertionError as failure:
            failures.append(f"seed {seed}: {failure}")
        transcript.path.unlink()
    assert not failures, "\n".join(failures)


def destroy(transcript: Transcript, index: int, rng: random.Random) -> None:
    """Damages a line as a crash can. Its length stays the same."""
    line = encode(transcript.lines[index])
    kept = rng.choice([0, len(line) // 2])
    transcript.lines[index] = line[:kept] + b"\0" * (len(line) - kept - 1) + b"\n"


def swallow(transcript: Transcript, index: int) -> None:
    transcript.lines[index] = b"\0" * 9 + encode(transcript.lines[index])


def claude_tools(log: ClaudeTranscript, rng: random.Random) -> None:
    """One reply's calls and their results, in one of the shapes that versions of Claude Code write."""
    reply = f"msg_{uuid.uuid4().hex}"
    calls = []
    for _ in range(rng.choice([1, 1, 2, 3])):
        calls.append(log.call(reply))
        if rng.random() < 0.3:
            log.progress()
    is_forked = rng.random() < 0.6
    for call in rng.sample(calls, len(calls)):
        if is_forked:
            log.last = call["uuid"]
        if rng.random() < 0.2:
            log.progress()
        images = []
        if rng.random() < 0.15:
            media_type, data = rng.choice([("png", PNG), ("png", ""), ("png", NOT_AN_IMAGE), ("jpeg", PNG)])
            source = {"type": "base64", "media_type": f"image/{media_type}", "data": data}
            images.append({"type": "image", "source": source})
        if rng.random() < 0.9:
            log.result(call, *images)


def claude_turn(log: ClaudeTranscript, rng: random.Random) -> None:
    log.prompt()
    shape = rng.random()
    if shape < 0.5:
        claude_tools(log, rng)
    elif shape < 0.6:
        call = log.call()
        log.reply()
        log.result(call)
    elif shape < 0.7:
        call = log.call()
        progress = log.progress()
        log.last = call["uuid"]
        log.result(call)
        log.reply()
        log.last = progress["uuid"]
        return
    log.reply()
    if rng.random() < 0.7:
        log.end_turn()


def claude_repeat(log: ClaudeTranscript, index: int, rng: random.Random) -> None:
    record = copy.deepcopy(log.lines[index])
    assert isinstance(record, dict)
    change = rng.choice(["nothing", "time", "null parent", "no parent", "own parent"])
    if change == "time":
        record["timestamp"] = log.tick(40)
    elif change == "no parent":
        del record["parentUuid"]
    elif change != "nothing":
        record["parentUuid"] = None if change == "null parent" else record["uuid"]
    log.lines.insert(rng.choice([len(log.lines), rng.randint(index + 1, len(log.lines))]), record)


def generate_claude(rig: Rig, rng: random.Random) -> tuple[Transcript, list[str]]:
    log = ClaudeTranscript(rig)
    log.pause = rng.choice([1, 40, 40])
    history_start = 0
    for turn in range(rng.randint(2, 4)):
        if turn and rng.random() < 0.1:
            log.compact()
            history_start = len(log.lines) - 1
        elif turn and rng.random() < 0.1:
            # A prompt takes the id of the first, and the session goes on from it.
            first = log.lines[history_start]
            assert isinstance(first, dict)
            log.prompt()["uuid"] = log.last = first["uuid"]
            log.reply()
        claude_turn(log, rng)
        if rng.random() < 0.3:
            log.name_leaf()

    for _ in range(rng.randint(0, 2)):
        claude_damage(log, history_start, rng)
    return log, surviving_marks(log.lines[history_start:])


def claude_damage(log: ClaudeTranscript, history_start: int, rng: random.Random) -> None:
    """Spares the id of the history's first record. The loss of a record that reuses it cannot be told from a rewind."""
    records = {index: line for index, line in enumerate(log.lines) if isinstance(line, dict) and "uuid" in line}
    first_id = records[history_start]["uuid"]
    index = rng.choice([index for index in records if index > history_start and records[index]["uuid"] != first_id])
    damage = rng.choice(["destroy", "delete", "swallow", "repeat", "repeat"])
    if damage == "destroy":
        destroy(log, index, rng)
    elif damage == "delete":
        del log.lines[index]
    elif damage == "swallow":
        swallow(log, index)
    else:
        claude_repeat(log, index, rng)


def surviving_marks(lines: list[Json | bytes]) -> list[str]:
    """The marks of the records that are still whole, except for a result whose call is not."""
    records = [json.loads(encode(line).lstrip(b"\0")) for line in lines if encode(line).endswith(b"}\n")]
    ids = {block.get("id") for block in objects_in(records)}
    marks = []
    for record in records:
        if all(block["tool_use_id"] in ids for block in objects_in(record) if "tool_use_id" in block):
            marks += marks_in(record)
    return marks


def codex_image(rng: random.Random) -> Json:
    urls = [f"data:image/png;base64,{PNG}", f"data:image/png;base64,{NOT_AN_IMAGE}", "", "/tmp/shot.png", PNG]
    return {"type": "input_image", "image_url": rng.choice(urls)}


def codex_compact(log: CodexTranscript, rng: random.Random, prompts: list[str]) -> None:
    summary = SUMMARY + log.mark()
    if rng.random() < 0.2:
        log.add("compacted", message=summary)
    else:
        messages = [codex_message("user", text) for text in [*prompts, summary]]
        log.add("compacted", message="", replacement_history=messages)


def make_bare(log: CodexTranscript) -> None:
    records = [line for line in log.lines if isinstance(line, dict)]
    items = [record["payload"] for record in records if record["type"] == "response_item"]
    log.lines = [{"id": log.session, "timestamp": log.tick(0), "instructions": None}, {"record_type": "state"}, *items]


def generate_codex(rig: Rig, rng: random.Random) -> tuple[Transcript, list[str]]:
    log = CodexTranscript(rig, is_numbered=rng.random() < 0.5)
    is_bare = rng.random() < 0.1
    prompts: list[str] = []
    for _ in range(rng.randint(2, 5)):
        log.start_turn()
        for _ in range(rng.choice([1, 1, 1, 2])):
            images = [codex_image(rng)] if rng.random() < 0.1 else []
            steps = ["prompt", "tool", "reply"] if rng.random() < 0.4 else ["prompt", "reply"]
            if prompts and not is_bare and rng.random() < 0.15:
                steps.insert(rng.randrange(len(steps)), "compact")
            for step in steps:
                if step == "prompt":
                    prompts += marks_in(log.prompt(*images))
                elif step == "tool":
                    log.tool([codex_image(rng)] if rng.random() < 0.4 else "done")
                elif step == "compact":
                    codex_compact(log, rng, prompts)
                else:
                    log.reply()
        log.end_turn()
        if not is_bare and rng.random() < 0.25:
            turns = rng.randint(1, len(prompts))
            log.roll_back(turns)
            del prompts[-turns:]

    log.save()
    undamaged = marks_in(log.resume())
    if is_bare:
        make_bare(log)
    elif rng.random() < 0.7:
        index = rng.randrange(len(log.lines))
        # These records have no second copy, so no repair can bring them back.
        only_copies = ["compacted", "rolled_back", "task_started", *([] if log.is_numbered else ["output_text"])]
        if any(word in json.dumps(log.lines[index]) for word in only_copies) or rng.random() < 0.4:
            swallow(log, index)
        else:
            destroy(log, index, rng)
    return log, undamaged


def claude_loading(rig: Rig) -> None:
    check_seeds(rig, "claude", generate_claude)


def codex_loading(rig: Rig) -> None:
    check_seeds(rig, "codex", generate_codex)


FOR_EACH_AGENT: list[Callable[..., None]] = []
OTHERS = [claude_loading, codex_loading]
