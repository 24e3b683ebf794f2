"""The real agents: their pinned versions, their throwaway homes, and what their own stores hold."""

import os
import select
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
NEW_NODE = INSTALLED / "node"


@dataclass
class Agent:
    package: str
    version: str
    mock: str  # The API that the agent speaks, as in mocks/mock_NAME.py.
    ready_pattern: str  # What the screen shows once the agent takes keys.
    interrupt_keys: tuple[str, ...]
    new_command: str
    quit_command: str
    continue_arguments: tuple[str, ...]  # These open the latest session.
    fork_arguments: tuple[str, ...]  # These fork the session {id}.
    store: str  # Below the home: a database, or a pattern of the logs of session {id}. {id:.8} is the id's start.
    flags: tuple[str, ...] = ()
    needs_new_node: bool = False  # The agent does not start with Debian's Node.js.


AGENTS = {
    "claude": Agent(
        package="@anthropic-ai/claude-code",
        version="2.1.358",
        mock="anthropic",
        ready_pattern="❯",
        interrupt_keys=("Escape",),
        new_command="/clear",
        quit_command="/exit",
        continue_arguments=("-c",),
        fork_arguments=("-r", "{id}", "--fork-session"),
        store=".claude/projects/*/{id}.jsonl",
    ),
    "codex": Agent(
        package="@openai/codex",
        version="0.177.3",
        mock="openai",
        # This is Codex's footer. Its input box appears earlier, and may still lose an Enter.
        ready_pattern=" default · ",
        interrupt_keys=("Escape",),
        new_command="/new",
        quit_command="/quit",
        continue_arguments=("resume", "--last"),
        fork_arguments=("fork", "{id}"),
        store=".codex/sessions/*/*/*/*{id}*.jsonl",
        flags=("--no-daemon",),
    ),
    "opencode": Agent(
        package="opencode-ai",
        version="1.19.5",
        mock="anthropic",
        ready_pattern=r"ctrl\+p",
        interrupt_keys=("Escape", "Escape"),
        new_command="/new",
        quit_command="/exit",
        continue_arguments=("-c",),
        fork_arguments=("-s", "{id}", "--fork"),
        store=".local/share/opencode/opencode.db",
    ),
    "kilo": Agent(
        package="@kilocode/cli",
        version="7.7.7",
        mock="chat",
        ready_pattern=r"ctrl\+p",
        interrupt_keys=("Escape", "Escape"),
        new_command="/new",
        quit_command="/exit",
        continue_arguments=("-c",),
        fork_arguments=("-s", "{id}", "--fork"),
        store=".local/share/kilo/kilo.db",
    ),
    "qwen": Agent(
        package="@qwen-code/qwen-code",
        version="0.24.4",
        mock="chat",
        ready_pattern="Type your message",
        interrupt_keys=("Escape",),
        new_command="/clear",
        quit_command="/quit",
        continue_arguments=("-c",),
        fork_arguments=("-r", "{id}", "--fork-session"),
        store=".qwen/projects/*/chats/{id}.jsonl",
        needs_new_node=True,
    ),
    "pi": Agent(
        package="@earendil-works/pi-coding-agent",
        version="1.10.0",
        mock="chat",
        ready_pattern=r"\(auto\) +mock",
        interrupt_keys=("Escape",),
        new_command="/new",
        quit_command="/quit",
        continue_arguments=("-c",),
        fork_arguments=("--fork", "{id}"),
        store=".pi/agent/sessions/*/*_{id}.jsonl",
        needs_new_node=True,
    ),
    "copilot": Agent(
        package="@github/copilot",
        version="1.0.102",
        mock="chat",
        ready_pattern=r"\? help",
        interrupt_keys=("C-c",),
        new_command="/clear",
        quit_command="/exit",
        continue_arguments=("--continue",),
        fork_arguments=(),
        store=".copilot/session-state/{id}/events.jsonl",
        flags=("--allow-tool", "write", "shell(sleep)"),
    ),
    "gemini": Agent(
        package="@google/gemini-cli",
        version="0.72.0",
        mock="gemini",
        ready_pattern="Type your message",
        interrupt_keys=("Escape",),
        new_command="/clear",
        quit_command="/quit",
        continue_arguments=("--resume",),
        fork_arguments=(),  # It has none.
        store=".gemini/tmp/*/chats/session-*-{id:.8}.jsonl",
    ),
}
# These run every scenario that takes an agent's kind. Each other agent has a module that chooses its scenarios.
MAIN_AGENTS = ("claude", "codex", "opencode")


def install_node(folder: Path) -> None:
    if not (folder / "bin/node").exists():
        subprocess.run(["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", "nodejs=24"], check=True)


def install() -> None:
    """Installs each agent whose pinned version is not there yet."""
    install_node(NEW_NODE)
    for kind, agent in AGENTS.items():
        manifest = INSTALLED / kind / "node_modules" / agent.package / "package.json"
        if manifest.exists() and f'"{agent.version}"' in manifest.read_text():
            continue
        pinned = f"{agent.package}@{agent.version}"
        subprocess.run(["npm", "install", "--silent", "--prefix", INSTALLED / kind, pinned], check=True)


def start_mock_model(rig: Rig, kind: str) -> int:
    """Returns the port that the mock listens on."""
    script = HERE / f"mocks/mock_{AGENTS[kind].mock}.py"
    mock = subprocess.Popen([sys.executable, script, "0"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert mock.stdout
    rig.spared.add(mock.pid)
    assert select.select([mock.stdout], [], [], 30)[0], f"{script.name} printed no port in 30 s"
    return int(mock.stdout.readline())


def set_up(rig: Rig, *kinds: str) -> None:
    """Puts these agents on the rig's PATH, each configured to talk to a mock model."""
    needs_new_node = any(AGENTS[kind].needs_new_node for kind in kinds)
    for tool in ("node", "npx"):
        (rig.bin / tool).symlink_to(NEW_NODE / "bin" / tool if needs_new_node else str(shutil.which(tool)))
    for kind in kinds:
        port = start_mock_model(rig, kind)
        variables = rig.call("sh", HERE / f"homes/{kind}.sh", rig.home, port, rig.project).out
        for line in variables.splitlines():
            name, value = line.split("=", 1)
            if name != "PATH":
                rig.env[name] = value
        (rig.bin / kind).symlink_to(INSTALLED / kind / "node_modules/.bin" / kind)


def wait_until_ready(rig: Rig, kind: str, name: str) -> None:
    rig.see(name, AGENTS[kind].ready_pattern, 90)
    time.sleep(2)  # An agent draws its screen a little before it takes keys.


def start(rig: Rig, kind: str, name: str, *args: str) -> None:
    """Starts a pane with an agent, and waits until the agent takes keys."""
    rig.open(name, kind, *args, *AGENTS[kind].flags)
    wait_until_ready(rig, kind, name)


def fork_arguments(kind: str, session: str) -> tuple[str, ...]:
    return tuple(word.format(id=session) for word in AGENTS[kind].fork_arguments)


def open_shell(rig: Rig, name: str) -> None:
    rig.open(name, "env", "PS1=shell> ", "bash", "--norc")
    rig.see(name, "^shell>")


def stored_text(rig: Rig, session: str) -> str:
    """All that the agent has stored under a session, read without paneward."""
    text = ""
    for agent in AGENTS.values():
        for path in rig.home.glob(agent.store.format(id=session)):
            if path.suffix != ".db":
                text += path.read_text()
                continue
            with closing(sqlite3.connect(path)) as database:
                rows = database.execute("SELECT data FROM part WHERE session_id = ?", [session])
                text += "".join(data for (data,) in rows)
    return text


def wait_until_bound(rig: Rig, name: str, prompt: str) -> str:
    """Waits until the pane is bound to the session that got this prompt, and returns its id."""

    def bound_session() -> str | None:
        session = rig.pane(name).get("session")
        if session and f"ok: {prompt}" in stored_text(rig, session):
            return str(session)
        return None

    return until(f"{name} to be bound to the conversation with {prompt!r}", bound_session)


def converse(rig: Rig, name: str, prompt: str) -> str:
    """Runs one turn, and returns the session that the pane is then bound to."""
    turns = rig.pane(name)["turns"]
    rig.submit(**{name: prompt})
    rig.settle(name, state="idle", turns=turns + 1)
    return wait_until_bound(rig, name, prompt)
