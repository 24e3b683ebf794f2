"""Drives the built binary as a user would: a throwaway home, and terminals to type in."""

import ctypes
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
BINARY = Path(os.environ.get("PANEWARD", Path(__file__).parents[2] / "target/debug/paneward")).resolve()
PR_SET_CHILD_SUBREAPER = 36


def same(what: str, got: object, wanted: object) -> None:
    assert got == wanted, f"{what}: got {got!r}, wanted {wanted!r}"


def reap() -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def until(what: str, probe: Callable[[], T | None], seconds: float = 30) -> T:
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.1)
    return found


def descendants(root: int) -> list[int]:
    found = [root]
    for pid in found:
        with suppress(OSError):
            for task in Path(f"/proc/{pid}/task").iterdir():
                found += map(int, (task / "children").read_text().split())
    return found[1:]


@dataclass
class Result:
    code: int
    out: str
    err: str


class Rig:
    """Owns every process started under it, daemons too, and ends them on exit."""

    def __init__(self) -> None:
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self.root = Path(tempfile.mkdtemp(prefix="pw")).resolve()
        self.home, self.project, self.bin = (self.root / name for name in ("home", "my project.v2", "bin"))
        for folder in (self.home, self.project, self.bin):
            folder.mkdir()
        (self.bin / "paneward").symlink_to(BINARY)
        self.env = {
            "HOME": str(self.home),
            "PANEWARD_HOME": str(self.root / "state"),
            "TMUX_TMPDIR": str(self.root),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
        }
        self.spared: set[int] = set()

    def __enter__(self) -> "Rig":
        return self

    def __exit__(self, *_: object) -> None:
        self.spared.clear()
        self.crash()
        shutil.rmtree(self.root, ignore_errors=True)

    def call(self, *argv: object) -> Result:
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            words = [str(word) for word in argv]
            code = subprocess.call(
                words, env=self.env, cwd=self.project, timeout=120, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )
            return Result(code, *(os.pread(file.fileno(), 1 << 26, 0).decode(errors="replace") for file in (out, err)))

    def run(self, *args: object) -> Result:
        return self.call(BINARY, *args)

    def json(self, *args: object, code: int = 0) -> Any:
        result = self.run(*args, "--json")
        assert result.code == code, f"{args[0]} exits {result.code}, not {code}: {result.err or result.out}"
        return json.loads(result.out)

    def tmux(self, *args: object) -> str:
        """A private tmux server plays the user's terminal windows."""
        return self.call("tmux", "-L", "terminals", "-f", "/dev/null", *args).out

    def window(self, name: str, *argv: object) -> None:
        command = shlex.join(["env", "-u", "TMUX", "-u", "TMUX_PANE", *map(str, argv)])
        self.tmux("new-session", "-d", "-s", name, "-x", 160, "-y", 50, "-c", self.project, f"exec {command}")

    def open(self, name: str, *argv: object) -> None:
        self.window(name, BINARY, "run", "--name", name, "--", *argv)

    def screen(self, name: str) -> str:
        return self.tmux("capture-pane", "-p", "-J", "-t", f"={name}:")

    def see(self, name: str, pattern: str, seconds: float = 30) -> None:
        until(f"{pattern!r} on {name}'s screen", lambda: re.search(pattern, self.screen(name), re.MULTILINE), seconds)

    def press(self, name: str, *keys: str) -> None:
        for key in keys:
            self.tmux("send-keys", "-t", f"={name}:", key)
            time.sleep(0.6)

    def submit(self, **prompts: str) -> None:
        """Types each pane's prompt, then presses all their Enters together."""
        for name, text in prompts.items():
            self.tmux("send-keys", "-t", f"={name}:", "-l", text)
        time.sleep(0.6)
        self.tmux(*[word for name in prompts for word in ("send-keys", "-t", f"={name}:", "Enter", ";")][:-1])

    def pane(self, name: str) -> dict[str, Any]:
        return next((pane for pane in self.json("status")["panes"] if pane["name"] == name), {})

    def settle(self, name: str, **wanted: object) -> dict[str, Any]:
        with suppress(AssertionError):
            until(name, lambda: wanted.items() <= self.pane(name).items())
        pane = self.pane(name)
        same(f"pane {name}", {key: pane.get(key) for key in wanted}, wanted)
        return pane

    def decisions(self, kind: str, name: str, key: str) -> list[Any]:
        rows = map(json.loads, self.run("events", "--json").out.splitlines())
        return [row[key] for row in rows if row["kind"] == kind and name in (row.get("pane"), "*")]

    def crash(self) -> None:
        """A power cut: everything freezes, then dies."""
        while pids := [pid for pid in descendants(os.getpid()) if pid not in self.spared]:
            for signum in (signal.SIGSTOP, signal.SIGKILL):
                for pid in pids:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signum)
            time.sleep(0.02)
            reap()

    def report(self) -> str:
        """What a failure needs: the story so far, and every screen."""
        names = self.tmux("list-sessions", "-F", "#S").split()
        screens = [f"--- {name}\n" + re.sub(r"\s*\n", "\n", self.screen(name)).strip() for name in names]
        adopted = self.call("tmux", "list-panes", "-a", "-F", "#D").out.split()
        screens += [
            f"--- {pane}\n" + self.call("tmux", "capture-pane", "-p", "-t", pane).out.strip() for pane in adopted
        ]
        return "\n".join([self.run("replay").out, *screens])
