"""Cost follows the work and not the history: each of these at its usual size, and at ten times that."""

import json
import os
import time
from pathlib import Path
from statistics import median

import workloads
from measuring import BINARY, Rig, report, seconds, until
from panes import install_stand_in, session_folder
from terminals import open_terminal, round_trip


def daemon(rig: Rig) -> Path:
    return Path(f"/proc/{rig.json('status')['daemon']['pid']}")


def attaching(rig: Rig) -> None:
    install_stand_in(rig)
    tail = workloads.write(rig.root / "tail", workloads.amplifier_log(30)).read_bytes()

    def attach(size: int) -> float:
        log = session_folder(rig) / f"s{size}/events.jsonl"
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("wb") as file:  # only its ends take room
            file.write(tail)
            file.seek(size)
            file.write(b"\n" + tail)
        workloads.write(log.with_name("transcript.jsonl"), [{"role": "user", "content": "hello"}])
        start = time.perf_counter()
        rig.run("run", "-d", "--name", "a", "--", "amplifier", "resume", f"s{size}")
        while "would not survive" in rig.run("explain", "a").out:  # until the log has been read
            assert time.perf_counter() < start + 30
        took = time.perf_counter() - start
        rig.run("close", "a")
        return took

    rig.run("status")
    ratios = [attach(20 * 10**9) / attach(len(tail)) for _ in range(9)]
    report("attaching to a log of 20 GB", median(ratios), f"× one of {2 * len(tail) // 10**6} MB")


def journal(rig: Rig) -> None:
    install_stand_in(rig)
    terminal = open_terminal(rig, [str(BINARY), "run", "--name", "a", "--", "amplifier"], b">")
    done = 0
    for turns in (2_000, 20_000):
        for n in range(done, turns):
            round_trip(terminal, b"turn %d\r" % n, b">", 0.002)
            if n % 1_000 == 0:  # the stand-in's own history is not what is measured
                rig.settle("a", turns=n + 1)
        done = rig.settle("a", turns=turns)["turns"]
        size = sum(file.stat().st_size for file in (rig.root / "state/journal").glob("*.journal"))
        status = median(seconds(rig, [BINARY, "status"]) for _ in range(21))
        start = median(seconds(rig, [BINARY, "status"]) for _ in range(21) if rig.run("stop"))
        report(f"after {turns:,} turns: the journal", size / turns, "bytes a turn")
        report(f"after {turns:,} turns: status", 1000 * status, f"ms ({1000 * start:.0f} ms with the daemon's start)")


def homes(rig: Rig) -> None:
    install_stand_in(rig)
    made = 0
    for conversations in (1_600, 16_000):
        for n in range(made, conversations):
            # A tenth are of the pane's own project.
            folder = session_folder(rig) if n % 10 == 0 else rig.home / f".amplifier/projects/-p{n % 97}/sessions"
            log = workloads.write(folder / f"s{n}/events.jsonl", [{"event": "session:start"}])
            for path in (log, log.parent):
                os.utime(path, (n, n))
        made = conversations
        rig.crash()
        terminal = open_terminal(rig, [str(BINARY), "run", "--name", f"p{made}", "--", "amplifier"], b">")
        process = daemon(rig)
        watches = sum(file.read_text().count("inotify wd") for file in (process / "fdinfo").iterdir())
        start = time.time()
        round_trip(terminal, b"hello %d\r" % made, b">")
        until("the binding", lambda: rig.pane(f"p{made}")["session"])  # noqa: B023
        decisions = map(json.loads, rig.run("events", "--json").out.splitlines())
        bound = workloads.seconds_of([row["at"] for row in decisions if row["kind"] == "session.bound"][-1])
        peak = int((process / "status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        report(f"{made:,} conversations: Enter to binding", bound - start, f"s ({watches} watches, {peak:.0f} MiB)")


ROWS = [attaching, journal, homes]
