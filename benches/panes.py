"""Many panes at once."""

import os
import pty
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from measuring import BINARY, Rig, descendants, report, same, seconds, until

PANES = 50


def install_stand_in(rig: Rig) -> None:
    (rig.bin / "amplifier").symlink_to(Path(__file__).resolve().with_name("amplifier.py"))
    (rig.bin / "python3").symlink_to(Path(sys.executable).resolve())


def session_folder(rig: Rig) -> Path:
    return rig.home / ".amplifier/projects" / str(rig.project).replace("/", "-") / "sessions"


def start_panes(rig: Rig) -> None:
    install_stand_in(rig)
    for n in range(PANES):
        rig.open(f"p{n}", "amplifier")
        rig.see(f"p{n}", ">")
    rig.submit(**{f"p{n}": f"hello {n}" for n in range(PANES)})
    until("every turn", lambda: all(pane["turns"] for pane in rig.json("status")["panes"]))


def launch_bare(rig: Rig) -> float:
    start, terminals = time.perf_counter(), []
    for _ in range(PANES):
        terminal, tty = pty.openpty()
        subprocess.Popen(["amplifier"], env=rig.env, stdin=tty, stdout=tty, stderr=tty)
        os.close(tty)
        terminals.append(terminal)
    for terminal in terminals:
        os.read(terminal, 100)
    took = time.perf_counter() - start
    for terminal in terminals:
        os.close(terminal)
    return took


def restore(rig: Rig) -> None:
    start_panes(rig)
    ratios = []
    for _ in range(5):
        rig.crash()
        bare = launch_bare(rig)
        rig.crash()
        ratios.append(seconds(rig, ["sh", "-c", '"$0" restore 2>/dev/null', BINARY]) / bare)
        same("panes up", sum(pane["running"] for pane in rig.json("status")["panes"]), PANES)
    report(f"restore, {PANES} stand-in panes", median(ratios), "× launching them bare")


def idle(rig: Rig) -> None:
    install_stand_in(rig)
    for n in range(PANES):
        rig.run("run", "-d", "--name", f"p{n}", "--", "amplifier")
    with ThreadPoolExecutor(PANES) as pool:
        sends = pool.map(lambda n: rig.run("send", f"p{n}", f"hello {n}", "--wait").code, range(PANES))
        same("exits", set(sends), {0})
    time.sleep(35)  # until every timeout of those turns has passed
    processes = (Path(f"/proc/{pid}") for pid in descendants(os.getpid()))
    ours = [process for process in processes if (process / "exe").resolve() == BINARY]
    same("processes", len(ours), PANES + 1)

    def total(files: str, field: str) -> int:
        texts = (file.read_text() for process in ours for file in process.glob(files))
        return sum(int(n) for text in texts for n in re.findall(rf"(?m)^{field}:\s+(\d+)", text))

    before = total("task/*/status", "voluntary_ctxt_switches")
    time.sleep(30)
    wake_ups = (total("task/*/status", "voluntary_ctxt_switches") - before) / 30
    report(
        f"{PANES} idle panes",
        wake_ups,
        f"wake-ups a second, {total('smaps_rollup', 'Pss') / 1024 / PANES:.2f} MiB each",
    )


def turn_end(rig: Rig) -> None:
    install_stand_in(rig)
    rig.run("run", "-d", "--name", "a", "--", "amplifier")
    rig.run("send", "a", "hello", "--wait")
    log, plain = session_folder(rig) / rig.pane("a")["session"] / "events.jsonl", rig.root / "plain.jsonl"
    plain.touch()
    follow = [str(BINARY), "events", "--follow", "--json"]
    ours, tail = (
        subprocess.Popen(argv, env=rig.env, stdout=subprocess.PIPE) for argv in (follow, ["tail", "-F", str(plain)])
    )
    synced = os.open(rig.root / "synced", os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def latency(path: Path, follower: "subprocess.Popen[bytes]", record: str, marker: bytes) -> float:
        assert follower.stdout
        time.sleep(0.02)
        with path.open("ab", buffering=0) as file:
            start = time.perf_counter()
            file.write(record.encode() + b"\n")
            while marker not in follower.stdout.readline():
                pass
        return time.perf_counter() - start

    begin, end = '{"event":"prompt:submit"}', '{"event":"orchestrator:complete"}'
    times = []
    for seq in range(2, 202):
        latency(log, ours, begin, b"turn.began")
        took = latency(log, ours, end, b'"turn.ended","seq":%d,' % seq)
        baseline, start = latency(plain, tail, end, b"complete"), time.perf_counter()
        os.write(synced, end.encode())
        os.fdatasync(synced)
        times.append((took, baseline + time.perf_counter() - start))
    took, baseline = map(median, zip(*times, strict=True))
    report("a turn's end on disk to events --follow", took / baseline, "× tail -F and one fdatasync")


ROWS = [turn_end, idle, restore]
