"""Timing a command beside its baseline."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).parents[1] / "tests/real"))

from rig import BINARY, Rig, assert_equal, descendants, until

__all__ = [
    "BINARY",
    "Rig",
    "cpu_clock",
    "descendants",
    "peak_mib",
    "ratio",
    "report",
    "assert_equal",
    "seconds",
    "until",
]
Clock = Callable[[], float]


def report(what: str, figure: float, unit: str) -> None:
    print(f"{what:<68} {figure:>9.2f} {unit}", flush=True)


def cpu_clock() -> float:
    """The CPU time that finished child processes have used."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(rig: Rig, argv: Sequence[object], clock: Clock = time.perf_counter) -> float:
    """How long one run of a command takes."""
    words = [str(word) for word in argv]
    start = clock()
    subprocess.run(words, env=rig.env, cwd=rig.project, stdout=subprocess.DEVNULL, check=True)
    return clock() - start


def ratio(rig: Rig, ours: Sequence[object], baseline: Sequence[object], clock: Clock = time.perf_counter) -> float:
    """The median ratio of the two commands' times, over seven pairs of runs."""
    return median(seconds(rig, ours, clock) / seconds(rig, baseline, clock) for _ in range(7))


def peak_mib(rig: Rig, *args: object) -> float:
    """The peak memory of a paneward command."""
    kib = rig.call("time", "-f", "%M", BINARY, *args).err.split()[-1]
    return int(kib) / 1024
