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
prompt, *command = sys.argv[1:]
paneward = subprocess.Popen(["paneward", "serve", "--stdio"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
assert paneward.stdin and paneward.stdout
to_paneward, from_paneward = paneward.stdin, paneward.stdout


def tell(kind: str, **fields: object) -> None:
    to_paneward.write(json.dumps({"v": 1, "type": kind, **fields}).encode() + b"\n")


terminal, tty = pty.openpty()
agent = subprocess.Popen(command, preexec_fn=lambda: os.login_tty(tty))
tell("subscribe")
tell("started", pane=PANE, pid=agent.pid, shows_keys=True)
keys = f"\x1b[200~{prompt}\x1b[201~\r"

while True:
    ready, _, _ = select.select([terminal, from_paneward.fileno()], [], [], 2)
    if terminal in ready:
        tell("output", pane=PANE, text=os.read(terminal, 65536).decode(errors="replace"))
    elif ready:
        message = json.loads(from_paneward.readline())
        if message["type"] == "error":
            sys.exit(message["error"])
        if message["type"] == "gap":
            print(f"decisions {message['first']} to {message['last']} are not on record", file=sys.stderr)
        if message["type"] == "decision" and message["decision"].get("pane") == PANE:
            print(message["decision"]["kind"])
            if message["decision"]["kind"] in ("turn.ended", "signal.lost"):
                break
    elif keys:
        # The agent has drawn its screen. Input is reported before it gets there.
        tell("input", pane=PANE, text=keys)
        os.write(terminal, keys.encode())
        keys = ""

agent.kill()
tell("exited", pane=PANE, signal=-agent.wait())
paneward.communicate()
