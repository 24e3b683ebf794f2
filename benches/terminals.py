"""Benchmarks of a pane's terminal, beside tmux's and beside a bare PTY."""

import os
import pty
import select
import subprocess
import termios
import time
from statistics import median

from measuring import BINARY, Rig, report


def read_until(terminal: int, marker: bytes) -> None:
    tail = b""
    while marker not in tail:
        assert select.select([terminal], [], [], 30)[0], f"no {marker!r} in 30 s"
        tail = tail[-len(marker) :] + os.read(terminal, 1 << 16)


def open_terminal(rig: Rig, argv: list[str], ready: bytes) -> int:
    """Starts a command in a PTY, and returns the PTY once it has shown `ready`."""
    terminal, tty = pty.openpty()
    termios.tcsetwinsize(tty, (50, 200))
    subprocess.Popen(["setsid", "--ctty", *argv], env=rig.env, cwd=rig.project, stdin=tty, stdout=tty, stderr=tty)
    os.close(tty)
    read_until(terminal, ready)
    return terminal


def open_under_each_host(rig: Rig, script: str) -> list[int]:
    """Runs the same script under paneward, under tmux, and with no host."""
    hosts = [[str(BINARY), "run", "--"], ["tmux", "-f", "/dev/null", "new-session", "--"], []]
    terminals = [open_terminal(rig, [*host, "sh", "-c", f"echo READY; {script}"], b"READY") for host in hosts]
    time.sleep(1)
    return terminals


def round_trip(terminal: int, keys: bytes, marker: bytes, pause: float = 0.002) -> float:
    """The time from keys to a marker in the output. Earlier output is read first, until there is a pause."""
    while select.select([terminal], [], [], pause)[0]:
        os.read(terminal, 1 << 16)
    start = time.perf_counter()
    os.write(terminal, keys)
    read_until(terminal, marker)
    return time.perf_counter() - start


def report_against_tmux(what: str, terminals: list[int], keys: bytes, markers: list[bytes]) -> None:
    """Measures one round trip for each marker, in each of the three terminals in turn."""
    times: list[list[float]] = [[], [], []]
    for marker in markers:
        for index, terminal in enumerate(terminals):
            times[index].append(round_trip(terminal, keys, marker))
    ours, tmux, bare = map(median, times)
    report(what, ours / tmux, f"× tmux (with no host at all: {bare / tmux:.2f})")


def echo(rig: Rig) -> None:
    terminals = open_under_each_host(rig, "stty raw -echo; cat")
    report_against_tmux("keystroke to echo", terminals, b"z", [b"z"] * 1000)


def flood(rig: Rig) -> None:
    text = rig.root / "flood"
    with text.open("w") as file:
        for line in range(200_000):
            file.write(f"\x1b[3{line % 8}m{line:9} {'compiling a crate ' * 5}\x1b[0m\n")
    terminals = open_under_each_host(rig, f"n=0; while read go; do cat {text}; echo END$n; n=$((n+1)); done")
    markers = [b"END%d" % run for run in range(9)]
    report_against_tmux("a flood of 200,000 coloured lines", terminals, b"\r", markers)


ROWS = [echo, flood]
