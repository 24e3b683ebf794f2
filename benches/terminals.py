"""A pane's terminal beside tmux's."""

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
    terminal, tty = pty.openpty()
    termios.tcsetwinsize(tty, (50, 200))
    subprocess.Popen(["setsid", "--ctty", *argv], env=rig.env, cwd=rig.project, stdin=tty, stdout=tty, stderr=tty)
    os.close(tty)
    read_until(terminal, ready)
    return terminal


def hosted(rig: Rig, script: str) -> list[int]:
    """The same script under paneward, under tmux, and with no host."""
    hosts = [[str(BINARY), "run", "--"], ["tmux", "-f", "/dev/null", "new-session", "--"], []]
    terminals = [open_terminal(rig, [*host, "sh", "-c", f"echo READY; {script}"], b"READY") for host in hosts]
    time.sleep(1)
    return terminals


def round_trip(terminal: int, keys: bytes, marker: bytes, pause: float = 0.002) -> float:
    while select.select([terminal], [], [], pause)[0]:
        os.read(terminal, 1 << 16)
    start = time.perf_counter()
    os.write(terminal, keys)
    read_until(terminal, marker)
    return time.perf_counter() - start


def echo(rig: Rig) -> None:
    terminals = hosted(rig, "stty raw -echo; cat")
    times = [[round_trip(terminal, b"z", b"z") for terminal in terminals] for _ in range(1000)]
    ours, tmux, bare = map(median, zip(*times, strict=True))
    report("keystroke to echo", ours / tmux, f"× tmux (with no host at all: {bare / tmux:.2f})")


def flood(rig: Rig) -> None:
    text = rig.root / "flood"
    text.write_text("".join(f"\x1b[3{n % 8}m{n:9} {'compiling a crate ' * 5}\x1b[0m\n" for n in range(200_000)))
    terminals = hosted(rig, f"n=0; while read go; do cat {text}; echo END$n; n=$((n+1)); done")
    times = [[round_trip(terminal, b"\r", b"END%d" % n) for terminal in terminals] for n in range(9)]
    ours, tmux, bare = map(median, zip(*times, strict=True))
    report("a flood of 200,000 coloured lines", ours / tmux, f"× tmux (with no host at all: {bare / tmux:.2f})")


ROWS = [echo, flood]
