"""`find` beside ripgrep, and `usage` beside ccusage, on homes of Claude Code conversations."""

import json
import random
import shutil
import subprocess
import sysconfig
import tempfile
import time
import uuid
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import median

import workloads
from measuring import BINARY, Rig, assert_equal, peak_mib, ratio, report, seconds

RARE_WORD = "zeppelin"
CCUSAGE = "ccusage@20.0.24"
Text = Callable[[random.Random, int], str]


@cache
def library() -> str:
    """Python's own library, whose many words make it harder to index than `workloads.prose`."""
    root = Path(sysconfig.get_path("stdlib"))
    files = sorted(path for path in root.rglob("*.py") if "site-packages" not in path.parts)
    return "".join(path.read_text(errors="replace") for path in files).replace(RARE_WORD, "")


def source_code(rng: random.Random, size: int) -> str:
    start = rng.randrange(len(library()) - size)
    return library()[start : start + size]


@cache
def few_words(variant: int, size: int) -> str:
    return workloads.prose(random.Random(variant), size)


def repeated_prose(rng: random.Random, size: int) -> str:
    return few_words(rng.randrange(100), size)


def write_home(rig: Rig, conversations: int, text: Text) -> Path:
    """Each has about 200 KB, mostly the output of tools. One in a thousand says RARE_WORD."""
    rng = random.Random(3)
    projects = rig.home / ".claude/projects"
    for number in range(conversations):
        session = str(uuid.UUID(int=rng.getrandbits(128), version=4))
        lines: list[str] = []
        for turn in range(10):
            rare = RARE_WORD if (number % 1000, turn) == (500, 7) else ""
            for role, block in [
                ("user", {"type": "text", "text": f"{text(rng, 200)} {rare}"}),
                ("assistant", {"type": "tool_use", "id": f"t{number}-{turn}", "name": "Read", "input": {}}),
                ("user", {"type": "tool_result", "tool_use_id": f"t{number}-{turn}", "content": text(rng, 17_500)}),
                ("assistant", {"type": "text", "text": text(rng, 600)}),
            ]:
                message: dict[str, object] = {"role": role, "content": [block]}
                if role == "assistant":
                    usage = {"input_tokens": 9, "output_tokens": turn, "cache_read_input_tokens": 1000 * turn}
                    message |= {"id": f"msg_{number}_{len(lines)}", "model": "claude-sonnet-4-6", "usage": usage}
                record = {
                    "type": role,
                    "uuid": f"{number}-{len(lines)}",
                    "message": message,
                    "sessionId": session,
                    "cwd": f"/src/p{number % 50}",
                    "timestamp": workloads.stamp(number * 600 + len(lines)),
                }
                lines.append(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n")
        folder = projects / f"-src-p{number % 50}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{session}.jsonl").write_text("".join(lines))
    # Writing back would otherwise go on during the measurements.
    subprocess.run(["sync"], check=True)
    return projects


def bytes_below(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())


def set_index(rig: Rig, is_on: bool) -> None:
    settings = rig.home / ".config/paneward/config.toml"
    settings.parent.mkdir(parents=True, exist_ok=True)
    settings.write_text(f"[search]\nindex = {json.dumps(is_on)}\n")


def ccusage() -> list[object]:
    """The native program in ccusage's package, without the start of Node.js."""
    prefix = Path(tempfile.gettempdir()) / "paneward-ccusage"
    if not prefix.exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", prefix, CCUSAGE], check=True)
    [program] = prefix.glob("node_modules/@ccusage/*/bin/ccusage")
    program.chmod(0o755)
    return [program, "claude", "daily", "--offline", "--json"]


def measure(rig: Rig, conversations: int, text: Text) -> None:
    projects = write_home(rig, conversations, text)
    print(f"{conversations} conversations of {text.__name__}, {bytes_below(projects) / 1e9:.1f} GB")
    index = Path(rig.env["PANEWARD_HOME"]) / "index"
    ripgrep: list[object] = [shutil.which("rg"), "-il", RARE_WORD, projects]
    find: list[object] = [BINARY, "find", RARE_WORD]
    usage: list[object] = [BINARY, "usage", "--json"]

    set_index(rig, False)
    assert_equal("found without the index", len(rig.json("find", RARE_WORD)), conversations // 1000)
    report("  find, no index", ratio(rig, find, ripgrep), "× rg -il")
    report("  usage, no index", ratio(rig, usage, ccusage()), "× ccusage")

    first_searches, builds = [], []
    for _ in range(3):
        set_index(rig, False)
        seconds(rig, find)  # This erases the index.
        plain = seconds(rig, find)
        set_index(rig, True)
        first_searches.append(seconds(rig, find) / plain)
        time.sleep(0.2)
        rig.run("index")
        shutil.rmtree(index)
        builds.append(seconds(rig, [BINARY, "index"]) / seconds(rig, ripgrep))
    report("  the first search", median(first_searches), "× find, no index")
    report("  building the index", median(builds), "× rg -il")
    shutil.rmtree(index)
    report("  building the index, at its peak", peak_mib(rig, "index"), "MiB")
    report("  the index's size", 100 * bytes_below(index) / bytes_below(projects), "% of the transcripts'")

    assert_equal("found with the index", len(rig.json("find", RARE_WORD)), conversations // 1000)
    report("  find, indexed", ratio(rig, find, ripgrep), "× rg -il")
    report("  find --keyword, indexed", ratio(rig, [BINARY, "find", "--keyword", RARE_WORD], ripgrep), "× rg -il")
    report("  usage, indexed", ratio(rig, usage, ccusage()), "× ccusage")
    totals, days = json.loads(rig.call(*ccusage()).out)["totals"], rig.json("usage")
    for ours, theirs in [("input", "inputTokens"), ("output", "outputTokens"), ("cache_read", "cacheReadTokens")]:
        assert_equal(ours, sum(day[ours] for day in days), totals[theirs])


def search_prose(rig: Rig) -> None:
    measure(rig, 5_000, repeated_prose)


def search_code(rig: Rig) -> None:
    measure(rig, 5_000, source_code)


def search_tenfold(rig: Rig) -> None:
    measure(rig, 50_000, repeated_prose)


ROWS = [search_prose, search_code, search_tenfold]
