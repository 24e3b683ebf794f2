"""Benchmarks of live panes: the delay of a turn's end, the cost of idling, and the speed of a restore."""

import os
import pty
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from measuring import BINARY, Rig, assert_equal, descendants, report, seconds, until

PANES = 100
IDLE_SECONDS = 30


def install_stand_in(rig: Rig) -> None:
    (rig.bin / "amplifier").symlink_to(Path(__file__).resolve().with_name("amplifier.py"))
    (rig.bin / "python3").symlink_to(Path(sys.executable).resolve())


def session_folder(rig: Rig) -> Path:
    return rig.home / ".amplifier/projects" / str(rig.project).replace("/", "-") / "sessions"


def start_panes(rig: Rig) -> None:
    install_stand_in(rig)
    for number in range(PANES):
        rig.open(f"p{number}", "amplifier")
        rig.see(f"p{number}", ">")
    rig.submit(**{f"p{number}": f"hello {number}" for number in range(PANES)})
    until("every turn", lambda: all(pane["turns"] for pane in rig.json("status")["panes"]))


def launch_bare(rig: Rig) -> float:
    """How long the stand-ins take to reach their prompts without paneward."""
    terminals = []
    start = time.perf_counter()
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
        assert_equal("panes up", sum(pane["running"] for pane in rig.json("status")["panes"]), PANES)
    report(f"restore, {PANES} stand-in panes", median(ratios), "× launching them bare")


def sum_of_field(processes: Sequence[Path], files: str, field: str) -> int:
    """Adds up a field of the files that match a pattern in each process's directory of /proc."""
    total = 0
    for process in processes:
        for file in process.glob(files):
            for value in re.findall(rf"(?m)^{field}:\s+(\d+)", file.read_text()):
                total += int(value)
    return total


def start_detached_panes(rig: Rig) -> None:
    def run_turn(number: int) -> int:
        return rig.run("send", f"p{number}", f"hello {number}", "--wait").code

    install_stand_in(rig)
    for number in range(PANES):
        rig.run("run", "-d", "--name", f"p{number}", "--", "amplifier")
    with ThreadPoolExecutor(PANES) as pool:
        assert_equal("exits", set(pool.map(run_turn, range(PANES))), {0})


def report_cost_at_rest(what: str, other_processes: int) -> None:
    """The wake-ups and the memory of the daemon and the holders. `other_processes` is how many else must be running."""
    time.sleep(35)  # Every timeout of the last turns has passed by then.
    processes = [Path(f"/proc/{pid}") for pid in descendants(os.getpid())]
    running = [process for process in processes if (process / "exe").exists()]
    ours = [process for process in running if (process / "exe").resolve() == BINARY]
    assert_equal("processes, ours and others", (len(ours), len(running) - len(ours)), (PANES + 1, other_processes))
    before = sum_of_field(ours, "task/*/status", "voluntary_ctxt_switches")
    time.sleep(IDLE_SECONDS)
    after = sum_of_field(ours, "task/*/status", "voluntary_ctxt_switches")
    mib_each = sum_of_field(ours, "smaps_rollup", "Pss") / 1024 / PANES
    report(f"{PANES} {what} panes", (after - before) / IDLE_SECONDS, f"wake-ups a second, {mib_each:.2f} MiB each")


def idle(rig: Rig) -> None:
    start_detached_panes(rig)
    report_cost_at_rest("idle", other_processes=PANES)


def parked(rig: Rig) -> None:
    start_detached_panes(rig)
    panes = rig.json("park", *(f"p{number}" for number in range(PANES)))["panes"]
    assert_equal("panes parked", sum(pane["parked"] for pane in panes), PANES)
    report_cost_at_rest("parked", other_processes=0)


def latency(log: Path, record: bytes, follower: "subprocess.Popen[bytes]", marker: bytes) -> float:
    """The time from appending a record to a log until a follower prints a line with the marker."""
    assert follower.stdout
    time.sleep(0.02)
    with log.open("ab", buffering=0) as file:
        start = time.perf_counter()
        file.write(record + b"\n")
        for line in follower.stdout:
            if marker in line:
                break
        else:
            raise AssertionError(f"the follower ended before it printed {marker!r}")
    return time.perf_counter() - start


def turn_end(rig: Rig) -> None:
    install_stand_in(rig)
    rig.run("run", "-d", "--name", "a", "--", "amplifier")
    rig.run("send", "a", "hello", "--wait")
    log = session_folder(rig) / rig.pane("a")["session"] / "events.jsonl"
    events = subprocess.Popen([BINARY, "events", "--follow", "--json"], env=rig.env, stdout=subprocess.PIPE)

    # The baseline is the least that any tool must do: notice a new line, and make one write durable.
    plain_log = rig.root / "plain.jsonl"
    plain_log.touch()
    tail = subprocess.Popen(["tail", "-F", plain_log], env=rig.env, stdout=subprocess.PIPE)
    synced_file = os.open(rig.root / "synced", os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    begin = b'{"event":"prompt:submit"}'
    end = b'{"event":"orchestrator:complete"}'
    our_times = []
    baseline_times = []
    for seq in range(2, 202):
        latency(log, begin, events, b"turn.began")
        our_times.append(latency(log, end, events, b'"turn.ended","seq":%d,' % seq))
        tail_time = latency(plain_log, end, tail, b"complete")
        start = time.perf_counter()
        os.write(synced_file, end)
        os.fdatasync(synced_file)
        baseline_times.append(tail_time + time.perf_counter() - start)
    ratio = median(our_times) / median(baseline_times)
    report("a turn's end on disk to events --follow", ratio, "× tail -F and one fdatasync")


ROWS = [turn_end, idle, parked, restore]
