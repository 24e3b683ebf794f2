"""Finding, reading and counting what the real agents have stored."""

import time
from collections.abc import Callable
from functools import partial

from agents import AGENTS, converse, fork_arguments, set_up, start, wait_until_ready
from rig import Rig, assert_equal, until

# What each mock model reports for a call.
ONE_CALL = {"input": 4, "output": 5, "cache_read": 6, "cache_write": 0}


def calls_by_conversation(rig: Rig) -> dict[str, float]:
    calls = {}
    for row in rig.json("usage", "--by", "conversation"):
        calls[row["key"]] = row["output"] / ONE_CALL["output"]
        assert_equal("tokens", {key: row[key] / calls[row["key"]] for key in ONE_CALL}, ONE_CALL)
    return calls


def is_found_read_and_counted(rig: Rig, kind: str) -> None:
    set_up(rig, kind)
    start(rig, kind, "a")
    session = converse(rig, "a", "Äpfel 東京")
    converse(rig, "a", "pears")

    rows = rig.json("find", "äpfel", "京", "PEAR")
    assert_equal("found", [(row["session"], row["pane"]) for row in rows], [(session, "a")])
    assert_equal("prompts", [turn["prompt"] for turn in rig.json("turns", "a")["turns"]], ["Äpfel 東京", "pears"])
    [turn] = rig.json("show", "a", "--turn", 2)["turns"]
    assert_equal("shown", [message["text"] for message in turn["messages"]], ["pears", "ok: pears"])
    until("two calls", lambda: calls_by_conversation(rig) == {session: 2})
    assert_equal("context", rig.pane("a")["context"]["tokens"], 15)

    if AGENTS[kind].fork_arguments:
        rig.open("fork", kind, *fork_arguments(kind, session), *AGENTS[kind].flags)
        rig.see("fork", "ok: pears", 90)
        wait_until_ready(rig, kind, "fork")
        fork = converse(rig, "fork", "figs")
        until("the fork's call", lambda: calls_by_conversation(rig) == {session: 2, fork: 1})


def claude_cost_of_a_fork_leaves_out_its_parents(rig: Rig) -> None:
    def talk_and_quit(name: str, *args: str) -> str:
        start(rig, "claude", name, *args)
        session = converse(rig, name, f"hello {name}")
        time.sleep(1)
        rig.submit(**{name: "/exit"})
        until("the exit", lambda: not rig.pane(name).get("running"))
        return session

    set_up(rig, "claude")
    parent = talk_and_quit("a")
    fork = talk_and_quit("b", *fork_arguments("claude", parent))
    talk_and_quit("c", "--resume", parent)
    talk_and_quit("d", "--resume", fork)
    costs = {row["key"]: row["cost"] for row in rig.json("usage", "--by", "conversation")}
    # Of the fork's two replies, only the second has a cost of its own on record.
    assert_equal("the parent's cost over the fork's", round(costs[parent] / costs[fork], 3), 2)


FOR_EACH_AGENT: list[Callable[..., None]] = []
OTHERS = [claude_cost_of_a_fork_leaves_out_its_parents]
# These run for every agent, and not only the main ones.
FOR_ALL_AGENTS = {f"{kind}_is_found_read_and_counted": partial(is_found_read_and_counted, kind=kind) for kind in AGENTS}
