"""The commands that read large files."""

import shutil
from pathlib import Path

import workloads
from measuring import BINARY, Rig, cpu_clock, peak_mib, ratio, report, same

CLAUDE_TURNS, CODEX_TURNS = 3_000, 6_000


def node_parse(path: Path) -> list[object]:
    script = "for (const l of require('fs').readFileSync(process.argv[1], 'utf8').split('\\n')) if (l) JSON.parse(l)"
    return [shutil.which("node"), "-e", script, path]


def turns(rig: Rig) -> None:
    logs = {
        "Amplifier": (1200, workloads.amplifier_log(1200)),
        "Claude Code": (CLAUDE_TURNS, workloads.recorded("claude/tool-turn.jsonl", CLAUDE_TURNS)),
        "Codex": (CODEX_TURNS, workloads.recorded("codex/tool-turn.jsonl", CODEX_TURNS)),
    }
    for agent, (count, records) in logs.items():
        log = workloads.write(rig.root / "log.jsonl", records)
        same("turns", len(rig.json("turns", log)["turns"]), count)
        times = ratio(rig, [BINARY, "turns", log, "--json"], ["wc", "-l", log], cpu_clock)
        unit = f"× the CPU of wc -l, in {peak_mib(rig, 'turns', log):.0f} MiB"
        report(f"turns, {log.stat().st_size // 10**6} MB of {agent}", times, unit)


def ledger(rig: Rig) -> None:
    path = workloads.write(rig.root / "sessions.jsonl", workloads.ledger(100_000))
    same("count", rig.run("ledger", path, "--count").out.strip(), "96500")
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
    healthy, broken = (workloads.write(rig.root / str(n), records[:n]) for n in (40, 38))
    for n in range(2000):
        workloads.write(sessions / f"s{n}/metadata.json", [{"created": workloads.stamp(n)}])
        shutil.copy(healthy if n % 50 else broken, sessions / f"s{n}/transcript.jsonl")
    same("broken", len(rig.json("find", "--status", "broken")), 40)
    times = ratio(rig, [BINARY, "find", "--status", "broken"], ["cat", *sessions.glob("*/*")])
    report(f"find --status broken, 2,000 conversations of {healthy.stat().st_size // 1000} KB", times, "× cat")


def diagnose(rig: Rig) -> None:
    path = workloads.write(rig.root / "s/transcript.jsonl", workloads.transcript(224_000, 3_450))
    same("messages", rig.json("diagnose", path)["messages_loaded"], 3 * 224_000)
    report(f"diagnose, {path.stat().st_size / 1e9:.1f} GB in 896,000 records", peak_mib(rig, "diagnose", path), "MiB")


ROWS = [turns, ledger, replay, find, diagnose]
