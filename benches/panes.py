"""Many panes at once."""

import os
import pty
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from measuring import BINARY, Rig, report, same, seconds, until

PANES = 50


def install_stand_in(rig: Rig) -> None:
    (rig.bin / "amplifier").symlink_to(Path(__file__).resolve().with_name("amplifier.py"))
    (rig.bin / "python3").symlink_to(Path(sys.executable).resolve())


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


ROWS = [restore]
