"""Each real agent recalls its whole history after a crash in which its store was deleted or zeroed."""

import os
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from agents import AGENTS, converse, set_up, start, wait_until_ready
from habits import reply_to
from restore import restore_verdicts
from rig import BINARY, Rig, assert_equal, descendants, until

STORES = {
    "claude": [".claude/projects"],
    "codex": [".codex/sessions", ".codex/*.sqlite*"],
    "opencode": [".local/share/opencode"],
}


def delete_store(rig: Rig, kind: str) -> None:
    for pattern in STORES[kind]:
        for path in rig.home.glob(pattern):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def crash_a_second_later(rig: Rig) -> None:
    time.sleep(1)
    rig.crash()
    rig.has_damaged_store = True


def restore_from_copy(rig: Rig) -> None:
    (pane,) = rig.json("restore")["panes"]
    assert pane["verdict"] == "OK" and pane["recovered"] > 0, pane


def comes_back_from_its_copy(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    start(rig, kind, "a")
    converse(rig, "a", "apples")
    reply_to(rig, "#bash echo figs")
    converse(rig, "a", "pears")
    crash_a_second_later(rig)
    delete_store(rig, kind)
    restore_from_copy(rig)
    assert_equal("reply", reply_to(rig, "plums"), "ok: plums")

    # The second time, the copy is of a store that paneward has made.
    crash_a_second_later(rig)
    delete_store(rig, kind)
    restore_from_copy(rig)
    recalled = reply_to(rig, "#recall").replace(" #bash echo figs |", "")
    assert_equal("reply", recalled, "history: apples | pears | plums")


def lose_last_turn(rig: Rig, kind: str, session: str) -> None:
    if kind == "opencode":
        with closing(sqlite3.connect(rig.home / ".local/share/opencode/opencode.db")) as database, database:
            since = "(SELECT min(time_created) - 50 FROM part WHERE data LIKE '%pears%')"
            database.execute(f"DELETE FROM message WHERE time_created >= {since}")
            database.execute("DELETE FROM part WHERE message_id NOT IN (SELECT id FROM message)")
        return
    (path,) = rig.home.glob(f"{STORES[kind][0]}/**/*{session}.jsonl")
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.index(b"pears")].ljust(len(whole), b"\0"))


def gets_a_lost_turn_back(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    start(rig, kind, "a")
    converse(rig, "a", "apples")
    session = converse(rig, "a", "pears")
    crash_a_second_later(rig)
    lose_last_turn(rig, kind, session)
    restore_from_copy(rig)
    assert_equal("reply", reply_to(rig, "#recall"), "history: apples | pears")


def is_sleeping(pid: int) -> bool:
    with suppress(OSError):  # The process has exited.
        return Path(f"/proc/{pid}/cmdline").read_bytes() == b"sleep\x0060\x00"
    return False


def is_proven_through_an_interruption_and_a_compaction(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    start(rig, kind, "a")
    converse(rig, "a", "apples")
    rig.submit(a="#bash sleep 60")
    until("the tool to run", lambda: any(is_sleeping(pid) for pid in descendants(os.getpid())))
    rig.press("a", *AGENTS[kind].interrupt_keys)
    rig.settle("a", state="idle", turns=2)
    converse(rig, "a", "pears")
    rig.submit(a="/compact")
    time.sleep(5)
    rig.settle("a", state="idle")
    converse(rig, "a", "plums")
    assert_equal("verdicts before the crash", restore_verdicts(rig), {"a": "OK"})
    assert_equal("versions", [copy["versions"] for copy in rig.json("copies")], [["current"]])
    crash_a_second_later(rig)
    delete_store(rig, kind)
    restore_from_copy(rig)
    rig.window("a", BINARY, "attach", "a")
    wait_until_ready(rig, kind, "a")
    converse(rig, "a", "limes")


FOR_EACH_AGENT = [comes_back_from_its_copy, gets_a_lost_turn_back, is_proven_through_an_interruption_and_a_compaction]
OTHERS: list[object] = []
