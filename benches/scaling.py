"""Benchmarks that show that cost does not grow with history. Each runs at a usual size, and at a far larger one."""

import os
import time
from pathlib import Path
from statistics import median

import workloads
from measuring import BINARY, Rig, report, seconds, until
from panes import install_stand_in, session_folder
from terminals import open_terminal, round_trip


def daemon_proc_directory(rig: Rig) -> Path:
    return Path(f"/proc/{rig.json('status')['daemon']['pid']}")


def attaching(rig: Rig) -> None:
    install_stand_in(rig)
    records = workloads.write(rig.root / "records", workloads.amplifier_log(30)).read_bytes()

    def attach(size: int) -> float:
        log = session_folder(rig) / f"s{size}/events.jsonl"
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("wb") as file:  # The middle is a hole, so only the ends take room.
            file.write(records)
            file.seek(size)
            file.write(b"\n" + records)
        workloads.write(log.with_name("transcript.jsonl"), [{"role": "user", "content": "hello"}])
        start = time.perf_counter()
        rig.run("run", "-d", "--name", "a", "--", "amplifier", "resume", f"s{size}")
        while "would not survive" in rig.run("explain", "a").out:  # The log has not been read yet.
            assert time.perf_counter() < start + 30
        took = time.perf_counter() - start
        rig.run("close", "a")
        return took

    rig.run("status")
    ratios = [attach(20 * 10**9) / attach(len(records)) for _ in range(9)]
    report("attaching to a log of 20 GB", median(ratios), f"× one of {2 * len(records) // 10**6} MB")


def time_status(rig: Rig, with_daemon_start: bool) -> float:
    times = []
    for _ in range(21):
        if with_daemon_start:
            rig.run("stop")
        times.append(seconds(rig, [BINARY, "status"]))
    return median(times)


def journal(rig: Rig) -> None:
    install_stand_in(rig)
    terminal = open_terminal(rig, [str(BINARY), "run", "--name", "a", "--", "amplifier"], b">")
    done = 0
    for turns in (2_000, 20_000):
        for turn in range(done, turns):
            round_trip(terminal, b"turn %d\r" % turn, b">")
            if turn % 1_000 == 0:  # The daemon must not fall far behind the stand-in.
                rig.settle("a", turns=turn + 1)
        rig.settle("a", turns=turns)
        done = turns

        size = sum(file.stat().st_size for file in (rig.root / "state/journal").glob("*.journal"))
        warm_ms = 1000 * time_status(rig, with_daemon_start=False)
        cold_ms = 1000 * time_status(rig, with_daemon_start=True)
        report(f"after {turns:,} turns: the journal", size / turns, "bytes a turn")
        report(f"after {turns:,} turns: status", warm_ms, f"ms ({cold_ms:.0f} ms with the daemon's start)")


def store_old_session(rig: Rig, number: int) -> None:
    """One in ten sessions is of the pane's own project."""
    if number % 10 == 0:
        folder = session_folder(rig)
    else:
        folder = rig.home / f".amplifier/projects/-p{number % 97}/sessions"
    log = workloads.write(folder / f"s{number}/events.jsonl", [{"event": "session:start"}])
    for path in (log, log.parent):
        os.utime(path, (number, number))


def measure_binding(rig: Rig, sessions: int) -> None:
    name = f"p{sessions}"
    terminal = open_terminal(rig, [str(BINARY), "run", "--name", name, "--", "amplifier"], b">")
    daemon = daemon_proc_directory(rig)
    watches = sum(file.read_text().count("inotify wd") for file in (daemon / "fdinfo").iterdir())

    start = time.time()
    round_trip(terminal, b"hello %d\r" % sessions, b">")
    until("the binding", lambda: rig.pane(name)["session"])
    bound_at = workloads.seconds_of(rig.decisions("session.bound", name, "at")[-1])

    peak_mib = int((daemon / "status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    unit = f"s ({watches} watches, {peak_mib:.0f} MiB)"
    report(f"{sessions:,} conversations: Enter to binding", bound_at - start, unit)


def homes(rig: Rig) -> None:
    install_stand_in(rig)
    stored = 0
    for sessions in (1_600, 16_000):
        for number in range(stored, sessions):
            store_old_session(rig, number)
        stored = sessions
        rig.crash()
        measure_binding(rig, sessions)


ROWS = [attaching, journal, homes]
