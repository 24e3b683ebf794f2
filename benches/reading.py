"""Benchmarks of the commands that read large files."""

import shutil
from pathlib import Path

import workloads
from measuring import BINARY, Rig, assert_equal, cpu_clock, peak_mib, ratio, report

AMPLIFIER_TURNS = 1_200
CLAUDE_TURNS = 3_000
CODEX_TURNS = 6_000
WRITING_TURNS = 3_000
KILO_TURNS = 1_000


def node_parse(path: Path) -> list[object]:
    """A baseline: the command with which Node.js parses each line of a file."""
    script = "for (const l of require('fs').readFileSync(process.argv[1], 'utf8').split('\\n')) if (l) JSON.parse(l)"
    return [shutil.which("node"), "-e", script, path]


def turns(rig: Rig) -> None:
    logs = {
        "Amplifier": (AMPLIFIER_TURNS, workloads.amplifier_log(AMPLIFIER_TURNS)),
        "Claude Code": (CLAUDE_TURNS, workloads.recorded("claude/tool-turn.jsonl", CLAUDE_TURNS)),
        "Codex": (CODEX_TURNS, workloads.recorded("codex/tool-turn.jsonl", CODEX_TURNS)),
    }
    for agent, (count, records) in logs.items():
        measure_turns(rig, agent, workloads.write(rig.root / "log.jsonl", records), count)


def turns_of_further_agents(rig: Rig) -> None:
    for agent, sample in (
        ("Gemini CLI", "gemini/write-file.jsonl"),
        ("GitHub Copilot CLI", "copilot/write-file/events.jsonl"),
        ("Qwen Code", "qwen/write-file.jsonl"),
        ("pi", "pi/write-file.jsonl"),
    ):
        log = workloads.write(rig.root / "log.jsonl", workloads.writing_turns(sample, WRITING_TURNS))
        measure_turns(rig, agent, log, WRITING_TURNS)
    measure_turns(rig, "Kilo", workloads.kilo_database(rig.root / "kilo.db", KILO_TURNS), KILO_TURNS)


def measure_turns(rig: Rig, agent: str, log: Path, count: int) -> None:
    assert_equal("turns", len(rig.json("turns", log)["turns"]), count)
    times = ratio(rig, [BINARY, "turns", log, "--json"], ["wc", "-l", log], cpu_clock)
    unit = f"× the CPU of wc -l, in {peak_mib(rig, 'turns', log):.0f} MiB"
    report(f"turns, {log.stat().st_size // 10**6} MB of {agent}", times, unit)


def ledger(rig: Rig) -> None:
    path = workloads.write(rig.root / "sessions.jsonl", workloads.ledger(100_000))
    assert_equal("count", rig.run("ledger", path, "--count").out.strip(), "96500")
    times = ratio(rig, [BINARY, "ledger", path, "--count"], node_parse(path))
    report("ledger --count, 100,000 records", times, f"× Node's parse, in {peak_mib(rig, 'ledger', path):.0f} MiB")


def replay(rig: Rig) -> None:
    corpus = rig.root / "corpus"
    rig.json("simulate", "--seed", 1, "--events", 1_000_000, "--out", corpus)
    times = ratio(rig, [BINARY, "replay", corpus, "--quiet"], node_parse(corpus / "events.jsonl"))
    report("replay, a million events", times, "× Node's parse")


def find(rig: Rig) -> None:
    sessions = rig.home / ".amplifier/projects/-project/sessions"
    records = list(workloads.transcript(10, 3_450))
    healthy = workloads.write(rig.root / "healthy.jsonl", records)
    # Without its last two records, the transcript ends in a tool call that has no result.
    broken = workloads.write(rig.root / "broken.jsonl", records[:-2])
    for number in range(2000):
        workloads.write(sessions / f"s{number}/metadata.json", [{"created": workloads.stamp(number)}])
        shutil.copy(broken if number % 50 == 0 else healthy, sessions / f"s{number}/transcript.jsonl")
    assert_equal("broken", len(rig.json("find", "--status", "broken")), 40)
    times = ratio(rig, [BINARY, "find", "--status", "broken"], ["cat", *sessions.glob("*/*")])
    report(f"find --status broken, 2,000 conversations of {healthy.stat().st_size // 1000} KB", times, "× cat")


def diagnose(rig: Rig) -> None:
    path = workloads.write(rig.root / "s/transcript.jsonl", workloads.transcript(224_000, 3_450))
    assert_equal("messages", rig.json("diagnose", path)["messages_loaded"], 3 * 224_000)
    report(f"diagnose, {path.stat().st_size / 1e9:.1f} GB in 896,000 records", peak_mib(rig, "diagnose", path), "MiB")


ROWS = [turns, turns_of_further_agents, ledger, replay, find, diagnose]
