"""Parking and waking, proven by what the real agent then gives its model."""

import json
import sys
import time
from pathlib import Path

from agents import AGENTS, HERE, converse, open_shell, set_up, start, wait_until_ready
from rig import Rig, assert_equal, descendants, until


def add_mcp_server(rig: Rig, kind: str) -> None:
    command, script = sys.executable, str(HERE / "mocks/mock_mcp.py")
    if kind == "codex":
        with (rig.home / ".codex/config.toml").open("a") as file:
            file.write(f"\n[mcp_servers.mock]\ncommand = {json.dumps(command)}\nargs = {json.dumps([script])}\n")
        return
    if kind == "claude":
        path = rig.home / ".claude.json"
        servers: dict[str, object] = {"mcpServers": {"mock": {"command": command, "args": [script]}}}
    else:
        path = rig.home / ".config/opencode/opencode.json"
        servers = {"mcp": {"mock": {"type": "local", "command": [command, script]}}}
    path.write_text(json.dumps(json.loads(path.read_text()) | servers))


def command_line(pid: int) -> str:
    """Empty for a process that has exited."""
    try:
        return Path(f"/proc/{pid}/cmdline").read_text()
    except OSError:
        return ""


def park(rig: Rig, name: str) -> None:
    result = rig.run("park", name)
    assert result.code == 0, result.err
    rig.settle(name, parked=True, running=False, state="idle")


def refusal(rig: Rig, name: str) -> object:
    """The kind of reason for which the pane is not parked."""
    reason = rig.json("park", name, code=1)["panes"][0]["refusal"]
    return next(iter(reason)) if isinstance(reason, dict) else reason


def recall(rig: Rig, name: str) -> str:
    return str(rig.json("send", name, "#recall", "--wait")["reply"]).strip()


def wake_with_a_key(rig: Rig, kind: str, name: str) -> None:
    rig.see(name, "Parked")
    rig.press(name, "x")
    until("the woken screen", lambda: "[paneward]" not in rig.screen(name), 60)
    wait_until_ready(rig, kind, name)


def recalls_after_parking(rig: Rig, kind: str) -> None:
    """The pane is woken by a key, by a prompt, and by a prompt after a reboot."""
    set_up(rig, kind)
    add_mcp_server(rig, kind)
    start(rig, kind, "a")
    converse(rig, "a", "apples")
    root = rig.pane("a")["pid"]
    processes = [root, *descendants(root)]
    assert any("mock_mcp" in command_line(pid) for pid in processes), "the MCP server does not run"
    park(rig, "a")
    assert_equal("processes left", [line for line in map(command_line, processes) if line], [])
    rig.see("a", "ok: apples")

    wake_with_a_key(rig, kind, "a")
    converse(rig, "a", "pears")
    park(rig, "a")
    assert_equal("reply", rig.json("send", "a", "plums", "--wait")["reply"].strip(), "ok: plums")
    park(rig, "a")
    rig.crash()
    assert_equal("verdicts", [pane["verdict"] for pane in rig.json("restore")["panes"]], ["OK"])
    rig.settle("a", parked=True)
    assert_equal("history", recall(rig, "a"), "history: apples | pears | plums")
    assert_equal("verdicts on waking", rig.decisions("pane.woken", "a", "verdict"), ["OK"] * 3)


def parks_in_a_shell_once_no_prompt_is_half_written(rig: Rig, kind: str) -> None:
    """Codex is on its shared server here, which outlives the pane."""
    set_up(rig, kind)
    open_shell(rig, "a")
    rig.submit(a=kind)
    wait_until_ready(rig, kind, "a")
    converse(rig, "a", "apples")

    rig.tmux("send-keys", "-t", "=a:", "-l", "half a thought")
    rig.see("a", "half a thought")
    assert_equal("refusal of a typed prompt", refusal(rig, "a"), "draft")
    rig.press("a", "C-u", "Up", "Home")
    assert_equal("refusal of a recalled prompt", refusal(rig, "a"), "draft")
    rig.press("a", "C-e", "C-u")
    park(rig, "a")
    assert_equal("history", recall(rig, "a"), "history: apples")
    rig.see("a", "history: apples")
    rig.submit(a=AGENTS[kind].quit_command)
    rig.settle("a", agent="shell")


def claude_with_background_work_is_not_parked(rig: Rig) -> None:
    set_up(rig, "claude")
    start(rig, "claude", "a")
    rig.json("send", "a", "#task #sleep 15", "--wait")
    assert_equal("refusal with a sub-agent", refusal(rig, "a"), "background_work")
    rig.settle("a", turns=2, state="idle")
    rig.json("send", "a", "#bg sleep 300", "--wait")
    assert_equal("refusal with a command", refusal(rig, "a"), "user_process")


def claude_wakes_in_its_worktree(rig: Rig) -> None:
    """Claude Code may remove a worktree without changes as it exits."""
    set_up(rig, "claude")
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    rig.call("git", "init")
    rig.call("git", *identity, "commit", "--allow-empty", "-m", "First")
    start(rig, "claude", "a", "-w")
    converse(rig, "a", "apples")
    directory = rig.pane("a")["cwd"]
    assert "worktrees" in directory, directory
    park(rig, "a")
    assert_equal("history and directory", (recall(rig, "a"), rig.pane("a")["cwd"]), ("history: apples", directory))


def codex_with_background_work_is_not_parked(rig: Rig) -> None:
    set_up(rig, "codex")
    start(rig, "codex", "a")
    spawn = '#tool collaboration.spawn_agent {"task_name":"child","message":"#sleep 15","fork_turns":"none"}'
    rig.json("send", "a", spawn, "--wait")
    assert_equal("refusal with a sub-agent", refusal(rig, "a"), "background_work")
    time.sleep(15)
    rig.json("send", "a", "#bash sleep 300", "--wait")
    assert_equal("refusal with a command", refusal(rig, "a"), "user_process")


def codex_with_a_command_on_its_shared_server_is_not_parked(rig: Rig) -> None:
    set_up(rig, "codex")
    rig.open("a", "codex")
    wait_until_ready(rig, "codex", "a")
    rig.json("send", "a", "#bash sleep 300", "--wait")
    assert_equal("refusal", refusal(rig, "a"), "user_process")


FOR_EACH_AGENT = [recalls_after_parking, parks_in_a_shell_once_no_prompt_is_half_written]
OTHERS = [
    claude_with_background_work_is_not_parked,
    claude_wakes_in_its_worktree,
    codex_with_background_work_is_not_parked,
    codex_with_a_command_on_its_shared_server_is_not_parked,
]
