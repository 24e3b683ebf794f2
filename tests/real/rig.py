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
from typing import IO, Any, TypeVar

T = TypeVar("T")
BINARY = Path(os.environ.get("PANEWARD", Path(__file__).parents[2] / "target/debug/paneward")).resolve()
PR_SET_CHILD_SUBREAPER = 36
# Agents take keys that come faster than this for a paste.
KEY_PAUSE_SECONDS = 0.6


def assert_equal(what: str, got: object, wanted: object) -> None:
    assert got == wanted, f"{what}: got {got!r}, wanted {wanted!r}"


def reap_children() -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def until(what: str, probe: Callable[[], T | None], seconds: float = 30) -> T:
    """Calls `probe` until its result is true, and returns that result."""
    deadline = time.monotonic() + seconds
    while True:
        found = probe()
        if found:
            return found
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.1)


def descendants(root: int) -> list[int]:
    found = [root]
    for pid in found:  # The list grows as it is walked.
        with suppress(OSError):  # The process has exited.
            for task in Path(f"/proc/{pid}/task").iterdir():
                for child in (task / "children").read_text().split():
                    found.append(int(child))
    return found[1:]


def read_back(file: IO[bytes]) -> str:
    """What a command wrote to a file. The offset stays as it is, since the command's children may share it."""
    return os.pread(file.fileno(), 1 << 26, 0).decode(errors="replace")


@dataclass
class Result:
    code: int
    out: str
    err: str


class Rig:
    """Owns every process started under it, daemons too, and ends them on exit."""

    def __init__(self) -> None:
        # Daemons become children of this process, so that `crash` can find them.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self.root = Path(tempfile.mkdtemp(prefix="pw")).resolve()
        self.home = self.root / "home"
        self.project = self.root / "my project.v2"
        self.bin = self.root / "bin"
        for folder in (self.home, self.project, self.bin):
            folder.mkdir()
        (self.bin / "paneward").symlink_to(BINARY)
        (self.home / ".tmux.conf").write_text("set -g @paneward_names numbered\n")
        self.env = {
            "HOME": str(self.home),
            "PANEWARD_HOME": str(self.root / "state"),
            "TMUX_TMPDIR": str(self.root),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
        }
        # The processes that survive a crash, which are the mock models.
        self.spared: set[int] = set()
        # Set by a scenario that damages an agent's log, so that a lost signal is right.
        self.has_damaged_store = False

    def __enter__(self) -> "Rig":
        return self

    def __exit__(self, *_: object) -> None:
        self.spared.clear()
        self.crash()
        shutil.rmtree(self.root, ignore_errors=True)

    def call(self, *argv: object) -> Result:
        """Runs any program in the project."""
        # Output goes to files, because a daemon that the program starts would keep a pipe open.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            words = [str(word) for word in argv]
            code = subprocess.call(
                words, env=self.env, cwd=self.project, timeout=120, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )
            return Result(code, read_back(out), read_back(err))

    def run(self, *args: object) -> Result:
        """Runs paneward."""
        return self.call(BINARY, *args)

    def json(self, *args: object, code: int = 0) -> Any:
        """Runs paneward with `--json`. The command must exit with `code`."""
        result = self.run(*args, "--json")
        assert result.code == code, f"{args[0]} exits {result.code}, not {code}: {result.err or result.out}"
        return json.loads(result.out)

    def tmux(self, *args: object) -> str:
        """A private tmux server plays the user's terminal windows."""
        return self.call("tmux", "-L", "terminals", "-f", "/dev/null", *args).out

    def window(self, name: str, *argv: object) -> None:
        """Opens a terminal window with a command in it."""
        command = shlex.join(["env", "-u", "TMUX", "-u", "TMUX_PANE", *map(str, argv)])
        self.tmux("new-session", "-d", "-s", name, "-x", 160, "-y", 50, "-c", self.project, f"exec {command}")

    def open(self, name: str, *argv: object) -> None:
        """Opens a window with a pane of the same name in it."""
        self.window(name, BINARY, "run", "--name", name, "--", *argv)

    def screen(self, name: str) -> str:
        return self.tmux("capture-pane", "-p", "-J", "-t", f"={name}:")

    def see(self, name: str, pattern: str, seconds: float = 30) -> None:
        """Waits until the window's screen matches a regular expression."""
        until(f"{pattern!r} on {name}'s screen", lambda: re.search(pattern, self.screen(name), re.MULTILINE), seconds)

    def press(self, name: str, *keys: str) -> None:
        for key in keys:
            self.tmux("send-keys", "-t", f"={name}:", key)
            time.sleep(KEY_PAUSE_SECONDS)

    def submit(self, **prompts: str) -> None:
        """Types each pane's prompt, then presses all their Enters together."""
        for name, text in prompts.items():
            self.tmux("send-keys", "-t", f"={name}:", "-l", text)
        time.sleep(KEY_PAUSE_SECONDS)
        commands: list[str] = []
        for name in prompts:
            if commands:
                commands.append(";")
            commands += ["send-keys", "-t", f"={name}:", "Enter"]
        self.tmux(*commands)

    def pane(self, name: str) -> dict[str, Any]:
        """The pane's entry in `status --json`, which is empty if there is no such pane."""
        panes: list[dict[str, Any]] = self.json("status")["panes"]
        for pane in panes:
            if pane["name"] == name:
                return pane
        return {}

    def settle(self, name: str, **wanted: object) -> dict[str, Any]:
        """Waits until the pane's status has these fields, and returns the status."""
        with suppress(AssertionError):  # After a time-out, the comparison below shows what differs.
            until(name, lambda: wanted.items() <= self.pane(name).items())
        pane = self.pane(name)
        assert_equal(f"pane {name}", {key: pane.get(key) for key in wanted}, wanted)
        return pane

    def decisions(self, kind: str, name: str, key: str) -> list[Any]:
        """The value at `key` of each decision of one kind about a pane. The name `*` stands for every pane."""
        values = []
        for line in self.run("events", "--json").out.splitlines():
            decision = json.loads(line)
            if decision["kind"] == kind and (name == "*" or decision.get("pane") == name):
                values.append(decision[key])
        return values

    def crash(self) -> None:
        """Simulates a power cut. Every process is stopped before any is killed, so none sees another die."""
        while True:
            pids = [pid for pid in descendants(os.getpid()) if pid not in self.spared]
            if not pids:
                return
            for signum in (signal.SIGSTOP, signal.SIGKILL):
                for pid in pids:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signum)
            time.sleep(0.02)
            reap_children()

    def report(self) -> str:
        """What is needed to understand a failure: the journal's story, and every screen."""
        parts = [self.run("replay").out]
        for name in self.tmux("list-sessions", "-F", "#S").split():
            screen = re.sub(r"\s*\n", "\n", self.screen(name)).strip()
            parts.append(f"--- {name}\n{screen}")
        for adopted_pane in self.call("tmux", "list-panes", "-a", "-F", "#D").out.split():
            screen = self.call("tmux", "capture-pane", "-p", "-t", adopted_pane).out.strip()
            parts.append(f"--- {adopted_pane}\n{screen}")
        return "\n".join(parts)
