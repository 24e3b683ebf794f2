#!/usr/bin/env python3
"""Runs aider, and tells paneward what it is doing. It needs the Python that aider is installed in.

tracked_aider.py [AIDER'S ARGUMENTS…]
"""

import asyncio
import subprocess
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any

# aider has no hook for the start of a turn, so three of its methods are wrapped. It has no type stubs either.
InputOutput = import_module("aider.io").InputOutput
Coder = import_module("aider.coders").Coder
get_input, confirm_ask, send = InputOutput.get_input, InputOutput.confirm_ask, Coder.send

# The state that will end the open turn. None between turns.
outcome: str | None = None


def report(io: Any, state: str) -> None:
    """The history file's path is the conversation's id. aider drops a file that it cannot write."""
    session = ["--session", str(io.chat_history_file.resolve())] if io.chat_history_file else []
    subprocess.run(["paneward", "report", *session, "--state", state], stdin=subprocess.DEVNULL)


def tracked_get_input(io: Any, *args: Any, **options: Any) -> Any:
    """A turn lasts from one input until aider asks for the next."""
    global outcome
    state, outcome = outcome or "idle", None
    if io.prompt_session:
        # Until the input box is drawn, the terminal takes neither a paste nor a long line.
        io.prompt_session.app.pre_run_callables.append(lambda: asyncio.get_running_loop().call_soon(report, io, state))
    else:
        report(io, state)
    text = get_input(io, *args, **options)
    if text.strip():
        outcome = "done"
        report(io, "busy")
    return text


def tracked_confirm_ask(io: Any, *args: Any, **options: Any) -> Any:
    if io.yes is not None:  # With --yes-always, nobody is asked.
        return confirm_ask(io, *args, **options)
    report(io, "blocked")
    answer = confirm_ask(io, *args, **options)
    if outcome:  # After a question at the start, `busy` would begin a turn.
        report(io, "busy")
    return answer


def tracked_send(coder: Any, *args: Any, **options: Any) -> Iterator[Any]:
    """aider retries a request that fails, so a turn's last request decides its outcome."""
    global outcome
    outcome = "failed"
    try:
        yield from send(coder, *args, **options)
    except KeyboardInterrupt:
        outcome = "idle"
        raise
    outcome = "done"


if __name__ == "__main__":
    InputOutput.get_input, InputOutput.confirm_ask, Coder.send = tracked_get_input, tracked_confirm_ask, tracked_send
    sys.exit(import_module("aider.main").main())
