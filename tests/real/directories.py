"""Worktrees, an agent's own change of directory, and moved projects, proven by where the real agent's tools run."""

import time

from agents import AGENTS, converse, set_up, wait_until_ready
from restore import restore_verdicts
from rig import Rig, assert_equal, until


def start_in_repository(rig: Rig, kind: str, *flags: str) -> None:
    """Opens pane `a` in a git repository, and runs one turn."""
    rig.call("git", "init", "-q")
    rig.call("git", "-c", "user.name=u", "-c", "user.email=u@example.org", "commit", "--allow-empty", "-m", "start")
    rig.open("a", kind, *flags)
    wait_until_ready(rig, kind, "a")
    converse(rig, "a", "apples")


def tools_directory(rig: Rig) -> str:
    (rig.home / "pwd").unlink(missing_ok=True)
    rig.json("send", "a", f"#bash pwd > {rig.home}/pwd", "--wait")
    return (rig.home / "pwd").read_text().strip()


def assert_works_in(rig: Rig, directory: str) -> None:
    assert_equal("where its tools run", tools_directory(rig), directory)
    rig.settle("a", cwd=directory)
    assert "apples" in rig.json("send", "a", "#recall", "--wait")["reply"]


def assert_returns_to_where_it_went(rig: Rig) -> None:
    directory = tools_directory(rig)
    assert directory != str(rig.project), "the agent has not left the project's directory"
    worktrees = rig.call("git", "worktree", "list").out
    for _ in range(2):
        rig.crash()
        assert_equal("verdicts", restore_verdicts(rig), {"a": "OK"})
        assert_works_in(rig, directory)
    assert_equal("worktrees", rig.call("git", "worktree", "list").out, worktrees)


def move_project(rig: Rig) -> None:
    """Renames the project. The agents' settings trust the new place as they did the old."""
    moved = rig.project.rename(rig.project.with_name("moved"))
    for name in (".claude.json", ".codex/config.toml", ".gemini/trustedFolders.json"):
        settings = rig.home / name
        if settings.exists():
            settings.write_text(settings.read_text().replace(str(rig.project), str(moved)))
    rig.project = moved


def follows_a_moved_project(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    start_in_repository(rig, kind, *AGENTS[kind].flags)
    rig.crash()
    move_project(rig)
    assert_equal("verdict", rig.json("restore", "a", "--cwd", ".")["panes"][0]["verdict"], "OK")
    rig.crash()
    assert_equal("verdicts without --cwd", restore_verdicts(rig), {"a": "OK"})
    assert_works_in(rig, str(rig.project))


def claude_returns_to_its_worktree(rig: Rig) -> None:
    set_up(rig, "claude")
    start_in_repository(rig, "claude", "-w", "--teammate-mode", "in-process")
    assert_returns_to_where_it_went(rig)


def claude_is_followed_into_its_own_tmux_session(rig: Rig) -> None:
    set_up(rig, "claude")
    start_in_repository(rig, "claude", "-w", "feature", "--tmux")
    assert_returns_to_where_it_went(rig)


def claude_returns_to_where_its_cd_took_it(rig: Rig) -> None:
    set_up(rig, "claude")
    start_in_repository(rig, "claude", "--thinking", "disabled")
    (rig.project / "sub").mkdir()
    rig.submit(a="/cd sub")
    until("the move", lambda: rig.pane("a")["cwd"].endswith("/sub"))
    rig.crash()
    assert_equal("verdicts", restore_verdicts(rig), {"a": "OK"})
    assert_works_in(rig, str(rig.project / "sub"))


def claude_does_not_follow_a_tools_cd(rig: Rig) -> None:
    set_up(rig, "claude")
    start_in_repository(rig, "claude")
    (rig.project / "sub").mkdir()
    rig.json("send", "a", "#bash cd sub", "--wait")
    assert_equal("where its tools run", tools_directory(rig), str(rig.project / "sub"))
    rig.crash()
    assert_equal("verdicts", restore_verdicts(rig), {"a": "OK"})
    assert_works_in(rig, str(rig.project))


def codex_returns_to_its_worktree(rig: Rig) -> None:
    set_up(rig, "codex")
    start_in_repository(rig, "codex", "--no-daemon", "--worktree")
    assert_returns_to_where_it_went(rig)


def codex_on_its_server_returns_to_its_worktree(rig: Rig) -> None:
    set_up(rig, "codex")
    start_in_repository(rig, "codex", "--worktree")
    assert_returns_to_where_it_went(rig)


def start_codex_on_its_server_and_cd(rig: Rig) -> None:
    """Codex forks its session to change directory, and on the shared server nothing names the fork."""
    set_up(rig, "codex")
    start_in_repository(rig, "codex")
    (rig.project / "sub").mkdir()
    rig.submit(a="/cd sub")
    rig.see("a", "Working directory changed")


def codex_returns_to_where_its_cd_took_it(rig: Rig) -> None:
    start_codex_on_its_server_and_cd(rig)
    converse(rig, "a", "pears")
    time.sleep(30)  # A binding to a session that is older than its first prompt is provisional for this long.
    assert_returns_to_where_it_went(rig)


def codex_is_unproven_after_a_cd_that_nothing_has_shown(rig: Rig) -> None:
    start_codex_on_its_server_and_cd(rig)
    rig.crash()
    assert_equal("verdict", rig.json("restore", code=1)["panes"][0]["verdict"], "UNPROVEN")


FOR_EACH_AGENT = [follows_a_moved_project]
OTHERS = [
    claude_returns_to_its_worktree,
    claude_is_followed_into_its_own_tmux_session,
    claude_returns_to_where_its_cd_took_it,
    claude_does_not_follow_a_tools_cd,
    codex_returns_to_its_worktree,
    codex_on_its_server_returns_to_its_worktree,
    codex_returns_to_where_its_cd_took_it,
    codex_is_unproven_after_a_cd_that_nothing_has_shown,
]
