"""Benchmarks of a pane's terminal, beside tmux's and beside a bare PTY."""

import os
import pty
import select
import subprocess
import termios
import time
from pathlib import Path
from statistics import median

from measuring import BINARY, Rig, assert_equal, descendants, report, until
from panes import sum_of_field

SCROLLBACK_LINES = 10_000
VIEWERS = 10
FULL_PANES = 20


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


def write_lines(rig: Rig, count: int) -> Path:
    text = rig.root / "flood"
    with text.open("w") as file:
        for line in range(count):
            file.write(f"\x1b[3{line % 8}m{line:9} {'compiling a crate ' * 5}\x1b[0m\n")
    return text


def flood_script(rig: Rig) -> str:
    """Prints a flood and a numbered marker for each line that is typed."""
    return f"n=0; while read go; do cat {write_lines(rig, 200_000)}; echo END$n; n=$((n+1)); done"


def flood(rig: Rig) -> None:
    terminals = open_under_each_host(rig, flood_script(rig))
    markers = [b"END%d" % run for run in range(9)]
    report_against_tmux("a flood of 200,000 coloured lines", terminals, b"\r", markers)


def tmux_with_scrollback(rig: Rig) -> list[str]:
    """The command for a tmux server that keeps as many lines as a holder does."""
    settings = rig.root / "scrollback.conf"
    settings.write_text(f"set -g history-limit {SCROLLBACK_LINES}\nset -g status off\n")
    return ["tmux", "-f", str(settings), "-S", str(rig.root / "scrollback.sock")]


def start_under_both(rig: Rig, name: str, script: str) -> list[list[str]]:
    """Starts a script under paneward and under tmux, and waits for its READY. Returns the commands that attach."""
    tmux = tmux_with_scrollback(rig)
    open_terminal(rig, [str(BINARY), "run", "-d", "--name", name, "--", "sh", "-c", script], name.encode())
    rig.call(*tmux, "new-session", "-d", "-s", name, "-x", 200, "-y", 50, "sh", "-c", script)
    until("paneward's pane", lambda: "READY" in rig.run("read", name).out)
    until("tmux's pane", lambda: "READY" in rig.call(*tmux, "capture-pane", "-p", "-t", f"={name}:").out)
    return [[str(BINARY), "attach", name], [*tmux, "attach", "-t", f"={name}"]]


def full_scrollback_script(rig: Rig) -> str:
    return f"cat {write_lines(rig, 3 * SCROLLBACK_LINES)}; echo READY; exec cat"


def time_to_show(rig: Rig, argv: list[str]) -> float:
    start = time.perf_counter()
    terminal = open_terminal(rig, argv, b"READY")
    took = time.perf_counter() - start
    os.close(terminal)
    time.sleep(0.2)
    return took


def scrollback_attach(rig: Rig) -> None:
    """tmux attaches without its history, so it is also timed while it prints that."""
    commands = start_under_both(rig, "a", full_scrollback_script(rig))
    commands.append([*tmux_with_scrollback(rig), "capture-pane", "-p", "-e", "-S", "-", "-t", "=a:"])
    times = [[time_to_show(rig, command) for command in commands] for _ in range(15)]
    ours, screen, history = (median(column) for column in zip(*times, strict=True))
    unit = f"× tmux printing them ({ours * 1000:.0f} ms; {ours / screen:.2f} × tmux attaching without them)"
    report(f"attach with {SCROLLBACK_LINES:,} lines", ours / history, unit)


def time_until_all_show(terminals: list[int], keys: bytes, marker: bytes) -> float:
    """The time from keys in the first terminal until each has shown a marker."""
    while ready := select.select(terminals, [], [], 0.002)[0]:
        for terminal in ready:
            os.read(terminal, 1 << 16)
    tails = dict.fromkeys(terminals, b"")
    start = time.perf_counter()
    os.write(terminals[0], keys)
    while tails:
        ready = select.select(list(tails), [], [], 60)[0]
        assert ready, f"no {marker!r} in 60 s"
        for terminal in ready:
            tails[terminal] = tails[terminal][-len(marker) :] + os.read(terminal, 1 << 16)
            if marker in tails[terminal]:
                del tails[terminal]
    return time.perf_counter() - start


def viewers(rig: Rig) -> None:
    cases = [
        ("echo", "keystroke to echo", "stty raw -echo; cat", b"z", [b"z"] * 500),
        ("flood", "a flood of 200,000 lines", flood_script(rig), b"\r", [b"END%d" % run for run in range(5)]),
    ]
    for name, what, script, keys, markers in cases:
        commands = start_under_both(rig, name, f"echo READY; {script}")
        hosts = [[open_terminal(rig, command, b"READY") for _ in range(VIEWERS)] for command in commands]
        time.sleep(1)
        times = [[time_until_all_show(terminals, keys, marker) for terminals in hosts] for marker in markers]
        report(f"{what}, on {VIEWERS} terminals", median(ours / tmux for ours, tmux in times), "× tmux")


def scrollback_memory(rig: Rig) -> None:
    """Each host's processes together, the daemon included."""
    script = full_scrollback_script(rig)
    for number in range(FULL_PANES):
        start_under_both(rig, f"p{number}", script)
    kept = rig.run("read", "p0", "--lines", 2 * SCROLLBACK_LINES).out.splitlines()
    assert_equal("lines kept", len(kept), SCROLLBACK_LINES + 49)
    time.sleep(2)

    running = [Path(f"/proc/{pid}") for pid in descendants(os.getpid())]
    holders = [process for process in running if (process / "exe").resolve() == BINARY]
    server = Path("/proc", rig.call(*tmux_with_scrollback(rig), "display", "-p", "#{pid}").out.strip())
    ours, tmux = (sum_of_field(host, "smaps_rollup", "Pss") / 1024 / FULL_PANES for host in (holders, [server]))
    report("a pane's memory with its scrollback full", ours / tmux, f"× tmux ({ours:.2f} and {tmux:.2f} MiB)")


ROWS = [echo, flood, scrollback_attach, viewers, scrollback_memory]
