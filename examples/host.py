#!/usr/bin/env python3
"""The smallest PTY host: runs an agent, types one prompt, and prints paneward's decisions until that turn ends.

examples/host.py PROMPT COMMAND…
"""

import json
import os
import pty
import select
import subprocess
import sys

PANE = f"example-{os.getpid()}"
# The agent is taken to have drawn its screen once it has been silent for this long.
QUIET_SECONDS = 2


class Paneward:
    """A connection to paneward, which speaks one JSON message on each line."""

    def __init__(self) -> None:
        command = ["paneward", "serve", "--stdio"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        assert self.process.stdin and self.process.stdout
        self.requests = self.process.stdin
        self.messages = self.process.stdout

    def send(self, kind: str, **fields: object) -> None:
        self.requests.write(json.dumps({"v": 1, "type": kind, **fields}).encode() + b"\n")

    def handle_message(self) -> bool:
        """Reads and prints one message. Returns whether the turn is over."""
        message = json.loads(self.messages.readline())
        if message["type"] == "error":
            sys.exit(message["error"])
        if message["type"] == "gap":
            print(f"decisions {message['first']} to {message['last']} are not on record", file=sys.stderr)
        if message["type"] == "decision" and message["decision"].get("pane") == PANE:
            kind = message["decision"]["kind"]
            print(kind)
            return kind in ("turn.ended", "signal.lost")
        return False


def main() -> None:
    prompt, *command = sys.argv[1:]
    paneward = Paneward()
    terminal, tty = pty.openpty()
    agent = subprocess.Popen(command, preexec_fn=lambda: os.login_tty(tty))
    paneward.send("subscribe")
    paneward.send("started", pane=PANE, pid=agent.pid, shows_keys=True)

    has_typed = False
    is_over = False
    while not is_over:
        readable, _, _ = select.select([terminal, paneward.messages.fileno()], [], [], QUIET_SECONDS)
        if terminal in readable:
            paneward.send("output", pane=PANE, text=os.read(terminal, 65536).decode(errors="replace"))
        elif readable:
            is_over = paneward.handle_message()
        elif not has_typed:
            # A host reports keys before it passes them on, so that paneward hears of them before their effects.
            keys = f"\x1b[200~{prompt}\x1b[201~\r"
            paneward.send("input", pane=PANE, text=keys)
            os.write(terminal, keys.encode())
            has_typed = True

    agent.kill()
    paneward.send("exited", pane=PANE, signal=-agent.wait())
    paneward.process.communicate()


if __name__ == "__main__":
    main()
