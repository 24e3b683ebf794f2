"""The commands that read large files."""

import shutil

import workloads
from measuring import BINARY, Rig, peak_mib, ratio, report, same


def find(rig: Rig) -> None:
    sessions = rig.home / ".amplifier/projects/-project/sessions"
    records = list(workloads.transcript(10, 3_100))
    healthy, broken = (workloads.write(rig.root / str(n), records[:n]) for n in (40, 38))
    for n in range(2000):
        workloads.write(sessions / f"s{n}/metadata.json", [{"created": workloads.stamp(n)}])
        shutil.copy(healthy if n % 50 else broken, sessions / f"s{n}/transcript.jsonl")
    same("broken", len(rig.json("find", "--status", "broken")), 40)
    times = ratio(rig, [BINARY, "find", "--status", "broken"], ["cat", *sessions.glob("*/*")])
    report(f"find --status broken, 2,000 conversations of {healthy.stat().st_size // 1000} KB", times, "× cat")


def diagnose(rig: Rig) -> None:
    path = workloads.write(rig.root / "s/transcript.jsonl", workloads.transcript(224_000, 3_100))
    same("messages", rig.json("diagnose", path)["messages_loaded"], 3 * 224_000)
    report(f"diagnose, {path.stat().st_size / 1e9:.1f} GB in 896,000 records", peak_mib(rig, "diagnose", path), "MiB")


ROWS = [find, diagnose]
