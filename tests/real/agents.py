"""The real agents: their pinned versions, their throwaway homes, and what their own stores hold."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from rig import Rig, until

HERE = Path(__file__).resolve().parent
INSTALLED = Path(os.environ.get("PANEWARD_AGENTS", Path(tempfile.gettempdir()) / "paneward-agents"))


@dataclass
class Agent:
    package: str
    mock: str
    ready: str
    interrupt: tuple[str, ...]
    new: str
    quit: str
    latest: tuple[str, ...]
    flags: tuple[str, ...] = ()


# Its input box comes earlier, and may lose an Enter.
CODEX_FOOTER = " default · "
AGENTS = {
    "claude": Agent("@anthropic-ai/claude-code@2.1.358", "anthropic", "❯", ("Escape",), "/clear", "/exit", ("-c",)),
    "codex": Agent(
        "@openai/codex@0.177.3",
        "openai",
        CODEX_FOOTER,
        ("Escape",),
        "/new",
        "/quit",
        ("resume", "--last"),
        ("--no-daemon",),
    ),
    "opencode": Agent("opencode-ai@1.19.5", "anthropic", r"ctrl\+p", ("Escape", "Escape"), "/new", "/exit", ("-c",)),
}


def install() -> None:
    for kind, agent in AGENTS.items():
        manifest = INSTALLED / kind / "node_modules" / agent.package.rpartition("@")[0] / "package.json"
        if not manifest.exists() or f'"{agent.package.rpartition("@")[2]}"' not in manifest.read_text():
            subprocess.run(["npm", "install", "--silent", "--prefix", INSTALLED / kind, agent.package], check=True)


def set_up(rig: Rig, *kinds: str) -> None:
    for tool in ("node", "npx"):
        (rig.bin / tool).symlink_to(str(shutil.which(tool)))
    for kind in kinds:
        script = HERE / f"mocks/mock_{AGENTS[kind].mock}.py"
        mock = subprocess.Popen([sys.executable, script, "0"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert mock.stdout
        rig.spared.add(mock.pid)
        lines = rig.call("sh", HERE / f"homes/{kind}.sh", rig.home, int(mock.stdout.readline()), rig.project).out
        rig.env |= dict(line.split("=", 1) for line in lines.splitlines() if not line.startswith("PATH="))
        (rig.bin / kind).symlink_to(INSTALLED / kind / "node_modules/.bin" / kind)


def ready(rig: Rig, kind: str, name: str) -> None:
    rig.see(name, AGENTS[kind].ready, 90)
    time.sleep(2)


def start(rig: Rig, kind: str, name: str, *args: str) -> None:
    rig.open(name, kind, *args, *AGENTS[kind].flags)
    ready(rig, kind, name)


def forking(kind: str, session: str) -> tuple[str, ...]:
    return {
        "claude": ("-r", session, "--fork-session"),
        "codex": ("fork", session),
        "opencode": ("-s", session, "--fork"),
    }[kind]


def shell(rig: Rig, name: str) -> None:
    rig.open(name, "env", "PS1=shell> ", "bash", "--norc")
    rig.see(name, "^shell>")


def stored(rig: Rig, session: str) -> str:
    """All that the agent has stored under a conversation, read without paneward."""
    if not session.startswith("ses_"):
        folders = (".claude/projects/*", ".codex/sessions/*/*/*")
        return "".join(path.read_text() for folder in folders for path in rig.home.glob(f"{folder}/*{session}*.jsonl"))
    with closing(sqlite3.connect(rig.home / ".local/share/opencode/opencode.db")) as database:
        return "".join(data for (data,) in database.execute("SELECT data FROM part WHERE session_id = ?", [session]))


def holds(rig: Rig, name: str, prompt: str) -> str:
    """Waits until the pane is bound to the conversation that got this prompt, and returns its id."""

    def bound() -> str | None:
        session = rig.pane(name).get("session")
        return session if session and f"ok: {prompt}" in stored(rig, session) else None

    return until(f"{name} to be bound to the conversation with {prompt!r}", bound)


def converse(rig: Rig, name: str, prompt: str) -> str:
    turns = rig.pane(name)["turns"]
    rig.submit(**{name: prompt})
    rig.settle(name, state="idle", turns=turns + 1)
    return holds(rig, name, prompt)
