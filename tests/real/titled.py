"""The agents that show their status in their window title. They start slowly, so a scenario covers several features."""

import json
import os
import re
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

from agents import AGENTS, HERE, converse, set_up, stored_text
from answering import refuse_and_allow
from copies import is_sleeping
from directories import move_project
from habits import reply_to
from parking import park
from restore import restore_verdicts, tmux
from rig import Rig, assert_equal, descendants, until
from transcripts import log_requests

KINDS = ("qwen", "gemini")
# Qwen Code refuses a command that only sleeps.
LONG_COMMAND = "#bash true; sleep 60; true"


def log_of(rig: Rig, kind: str, session: str) -> Path:
    (path,) = rig.home.glob(AGENTS[kind].store.format(id=session))
    return path


def send(rig: Rig, name: str, prompt: str) -> str:
    return str(rig.json("send", name, prompt, "--wait", "--timeout", 110)["reply"]).strip()


def start_long_command(rig: Rig) -> None:
    rig.json("send", "a", LONG_COMMAND)
    until("the tool to run", lambda: any(is_sleeping(pid) for pid in descendants(os.getpid())), 60)


def tracks_twins_through_each_outcome(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    for name in "ab":
        rig.open(name, kind)
        rig.settle(name, running=True)
        assert_equal("reply", send(rig, name, f"I am {name}"), f"ok: I am {name}")
    first = rig.pane("b")["session"]
    assert "I am b" in stored_text(rig, first), "b is bound to its twin's conversation"

    long_text = "\n".join(["one", "\ttwo", "", " ".join(map(str, range(400))), "ends in a backslash \\"])
    assert_equal("reply", send(rig, "a", long_text).split(), ["ok:", *long_text.split()])
    assert "mock failure" in rig.json("send", "a", "#fail 400", "--wait", code=1)["error"], "no reason is given"
    start_long_command(rig)
    rig.press("a", "Escape")
    rig.settle("a", state="idle", turns=4)
    refuse_and_allow(rig, kind, "a")
    wanted = ["completed", "completed", "failed", "interrupted", "interrupted", "completed"]
    assert_equal("outcomes", rig.decisions("turn.ended", "a", "outcome"), wanted)
    stored_turns = rig.json("turns", rig.pane("a")["session"])["turns"]
    assert_equal("turns on file", [turn["outcome"] for turn in stored_turns], wanted)

    rig.json("send", "b", "--raw", AGENTS[kind].new_command)
    until("b to leave its conversation", lambda: rig.pane("b")["session"] != first)
    rig.see("b", AGENTS[kind].ready_pattern)
    assert converse(rig, "b", "plums") != first, "b is still in its first conversation"
    for name in "ab":
        send(rig, name, f"#write {rig.project}/notes.txt")
    until("a conflict", lambda: rig.decisions("write.conflict", "*", "path"))


def wait_until_copied(rig: Rig) -> None:
    held = rig.json("diagnose", rig.pane("a")["session"])["messages_held"]
    until("a copy with every message", lambda: [copy["messages"] for copy in rig.json("copies")] == [held])


def recalls_after_damage_a_move_and_parking(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    rig.has_damaged_store = True
    rig.run("run", "-d", "--name", "a", "--", kind, "--model", "chosen-model")
    send(rig, "a", "apples")
    send(rig, "a", "pears")
    start_long_command(rig)
    log = log_of(rig, kind, rig.pane("a")["session"])
    rig.crash()
    with log.open("ab") as file:
        file.write(b'{"id":"torn')
    (pane,) = rig.json("restore")["panes"]
    assert_equal("report", (pane["verdict"], pane["cut_off"]), ("OK", True))
    send(rig, "a", "plums")
    assert "chosen-model" in log.read_text().split("plums", 1)[1], "the option was not repeated"

    wait_until_copied(rig)
    rig.crash()
    shutil.rmtree(log.parents[2])
    move_project(rig)
    (pane,) = rig.json("restore", "a", "--cwd", ".")["panes"]
    assert pane["verdict"] == "OK" and pane["recovered"] > 0, pane

    park(rig, "a")
    assert_equal("history", reply_to(rig, "#recall"), f"history: apples | pears | {LONG_COMMAND} | plums")
    assert_equal("verdicts on waking", rig.decisions("pane.woken", "a", "verdict"), ["OK"])


def is_adopted_answered_and_restored_in_tmux(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    name = f"{kind}-1"
    with (rig.home / ".tmux.conf").open("a") as settings:
        settings.write("set -g default-command sh\n")
    tmux(rig, "new-session", "-d", "-s", "work", "-x", 160, "-y", 50, ";", "send-keys", kind, "Enter")
    until("its input box", lambda: AGENTS[kind].ready_pattern in tmux(rig, "capture-pane", "-p"), 90)
    rig.run("tmux", "adopt")
    rig.settle(name, running=True)
    send(rig, name, "apples")
    refuse_and_allow(rig, kind, name)
    rig.crash()
    assert_equal("verdicts", restore_verdicts(rig), {name: "OK"})
    assert send(rig, name, "#recall").startswith("history: apples | #bash touch ask"), "the history is lost"


def qwen_damage(whole: str) -> dict[str, str]:
    lines = whole.splitlines(keepends=True)
    prompt = next(line for line in lines if '"pears"' in line)
    link = lines[lines.index(prompt) + 1]
    stale = json.loads(link) | {"uuid": "late", "parentUuid": json.loads(prompt)["parentUuid"]}
    return {
        "a lost link": whole.replace(link, "\0" * 40 + "\n"),
        "NULs before a record": whole.replace(prompt, "\0" * 40 + prompt),
        "a torn record before another": whole.replace(prompt, prompt[:20] + prompt),
        "a stale leaf": whole + json.dumps(stale) + "\n",
        "another session's record": whole.replace(link, json.dumps(json.loads(link) | {"sessionId": "x"}) + "\n"),
    }


def gemini_damage(whole: str) -> dict[str, str]:
    header = whole.splitlines()[0]
    prompt = next(line for line in whole.splitlines() if '"pears"' in line)
    after_rewind = json.dumps(json.loads(prompt) | {"id": "later", "content": [{"text": "pears"}]})
    part = {"functionResponse": {"id": "lost", "name": "read_file", "response": {"output": "figs"}}}
    result = json.dumps(json.loads(prompt) | {"id": "result", "content": [part]})
    return {
        "a result without its call": whole.replace(prompt, f"{result}\n{prompt}"),
        "a lost header": whole.replace(header, "\0" * 40),
        "a byte-order mark": "\ufeff" + whole,
        "NULs before a record": whole.replace(prompt, "\0" * 40 + prompt),
        "a rewind to a lost message": whole.replace(prompt, '{"$rewindTo":"lost"}\n' + after_rewind),
    }


def place_sample(rig: Rig, kind: str) -> tuple[str, Path, str]:
    """The id of the sample `two-turns`, where the agent looks for that in the rig's project, and its text."""
    whole = (HERE / f"../samples/{kind}/two-turns.jsonl").read_text().replace("/home/user/project", str(rig.project))
    session = json.loads(whole.splitlines()[0])["sessionId"]
    folder = re.sub("[^a-zA-Z0-9]", "-", str(rig.project))
    path = rig.home / f".qwen/projects/{folder}/chats/{session}.jsonl"
    if kind == "gemini":
        path = rig.home / f".gemini/tmp/my-project-v2/chats/session-2026-07-25T09-00-{session[:8]}.jsonl"
    path.parent.mkdir(parents=True)
    return session, path, whole


def loads_what_is_diagnosed(rig: Rig, kind: str) -> None:
    """Compares what paneward says that a resume would load with what the model gets, before a repair and after it."""

    def compare(what: str) -> dict[str, object]:
        diagnosis: dict[str, object] = json.loads(rig.run("diagnose", session, "--json").out)
        before = path.read_bytes()
        requests.write_text("")
        result = rig.call(kind, "--resume", session, "-p", "go on")
        assert result.code == 0 or diagnosis["status"] == "broken", f"with {what}: {result.err}"
        path.write_bytes(before)  # The resume has added a turn.
        sent = set(re.findall(r'"((?:ok: )?(?:apples|pears))"', requests.read_text()))
        assert_equal(f"messages loaded with {what}, for {sent}", diagnosis["messages_loaded"], len(sent))
        return diagnosis

    variables = log_requests(rig)
    requests = Path(variables["MOCK_LOG"])
    # Later scenarios run in this process too, and their mocks must not inherit the variable.
    with patch.dict(os.environ, variables):
        set_up(rig, kind)
    # The runner replays a journal after each scenario, and only a daemon writes one.
    rig.run("run", "-d", "--", "true")
    session, path, whole = place_sample(rig, kind)
    for what, damaged in (qwen_damage if kind == "qwen" else gemini_damage)(whole).items():
        path.write_text(damaged)
        diagnosis = compare(what)
        if diagnosis["status"] == "broken":
            rig.json("repair", session)
            diagnosis = compare(f"{what}, repaired")
        assert_equal(f"in the end, with {what}", (diagnosis["status"], diagnosis["messages_loaded"]), ("healthy", 4))


def gemini_twins_come_back_although_one_deleted_the_others_header(rig: Rig) -> None:
    """As Gemini CLI starts, it deletes each log of its folder that has no prompt or no header."""
    set_up(rig, "gemini")
    for name in "ab":
        rig.open(name, "gemini")
        rig.see(name, AGENTS["gemini"].ready_pattern, 110)
    for name in "ab":
        send(rig, name, f"I am {name}")
    assert "projectHash" not in stored_text(rig, rig.pane("a")["session"]), "the header has survived"
    until("both copies", lambda: [copy["messages"] for copy in rig.json("copies")] == [2, 2])
    rig.crash()
    assert_equal("verdicts", restore_verdicts(rig), {"a": "OK", "b": "OK"})
    for name in "ab":
        assert_equal("history", send(rig, name, "#recall"), f"history: I am {name}")


def gemini_gets_no_keys_at_its_trust_dialog(rig: Rig) -> None:
    """It draws its input box first, and an Enter at that dialog would trust the folder."""
    set_up(rig, "gemini")
    trusted = rig.home / ".gemini/trustedFolders.json"
    trusted.write_text("{}")
    rig.open("a", "gemini")
    rig.settle("a", running=True)
    assert_equal("reason", rig.json("send", "a", "apples", "--timeout", 110, code=1)["stopped"], "blocked")
    rig.see("a", "Do you trust")
    assert_equal("trusted folders", trusted.read_text(), "{}")


def gemini_and_qwen_write_one_file(rig: Rig) -> None:
    set_up(rig, *KINDS)
    for kind in KINDS:
        result = rig.call(kind, "--yolo", "-p", f"#write {rig.project}/notes.txt")
        assert result.code == 0, result.err
    pairs = json.loads(rig.run("link-candidates").out)
    links = [({pair["aAgent"], pair["bAgent"]}, pair["linkCount"]) for pair in pairs]
    assert_equal("links", links, [(set(KINDS), 1)])


def named(scenario: Callable[[Rig, str], None], kind: str) -> Callable[[Rig], None]:
    bound = partial(scenario, kind=kind)
    bound.__name__ = f"{kind}_{scenario.__name__}"  # type: ignore[attr-defined]
    return bound


SCENARIOS = [
    tracks_twins_through_each_outcome,
    recalls_after_damage_a_move_and_parking,
    is_adopted_answered_and_restored_in_tmux,
    loads_what_is_diagnosed,
]
FOR_EACH_AGENT: list[object] = []
OTHERS = [named(scenario, kind) for kind in KINDS for scenario in SCENARIOS]
OTHERS += [
    gemini_twins_come_back_although_one_deleted_the_others_header,
    gemini_gets_no_keys_at_its_trust_dialog,
    gemini_and_qwen_write_one_file,
]
