#!/usr/bin/env python3
"""The real agents against mock models, in a network namespace with only loopback.

    tests/real/run.py [WORD…]     runs the scenarios whose names contain a WORD, or all

Needs a built paneward (or $PANEWARD), npm, micromamba, tmux, iproute2, and root or user namespaces.
Installs the agents under $PANEWARD_AGENTS on first use. With $CI set, up to three scenarios that fail are reported as
unsteady, and do not fail the run, if each then holds twice alone.
"""

import json
import os
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import agents
import aider
import answering
import copies
import directories
import further_agents
import habits
import links
import loading
import opencode
import parking
import reading
import repair
import restore
import screens
import send_and_wait
import six_agents
import starting
import titled
import tracking
from picture import picture
from rig import BINARY, Rig, assert_equal

Scenario = Callable[[Rig], None]
# Each module lists its scenarios: FOR_EACH_AGENT take an agent's kind, and OTHERS do not.
FEATURES = [
    tracking,
    habits,
    repair,
    loading,
    restore,
    copies,
    directories,
    links,
    send_and_wait,
    answering,
    starting,
    parking,
    screens,
    opencode,
    further_agents,
    titled,
    reading,
]
# These take minutes and much memory, so each runs only when it is named alone.
ON_REQUEST: dict[str, Scenario] = {
    "aider": aider.aider_works_as_the_manual_says,
    "picture": picture,
    "six_agents": six_agents.are_driven_from_top,
}
MAX_UNSTEADY = 3


def list_scenarios() -> dict[str, Scenario]:
    scenarios: dict[str, Scenario] = {}
    for feature in FEATURES:
        for function in feature.FOR_EACH_AGENT:
            for kind in agents.MAIN_AGENTS:
                scenarios[f"{kind}_{function.__name__}"] = partial(function, kind=kind)
    for feature in FEATURES:
        for function in feature.OTHERS:
            scenarios[function.__name__] = function
    scenarios |= reading.FOR_ALL_AGENTS
    if len(sys.argv) == 2 and sys.argv[1] in ON_REQUEST:
        return {sys.argv[1]: ON_REQUEST[sys.argv[1]]}
    return scenarios


SCENARIOS = list_scenarios()


def broken_by_delays(rig: Rig) -> list[object]:
    """Looks for races in the run. What a delay changes depends on the run's own timing, but no invariant may break."""
    corpus = rig.root / "recording"
    rig.run("record", "--out", corpus)
    findings = json.loads(rig.run("races", corpus, "--tries", "100", "--json").out)["findings"]
    return [finding for finding in findings if "broken" in finding]


def run_scenario(name: str) -> bool:
    """Returns whether the scenario passed."""
    with Rig() as rig:
        try:
            SCENARIOS[name](rig)
            if not rig.has_damaged_store:
                assert_equal("lost signals", rig.decisions("signal.lost", "*", "reason"), [])
            assert rig.json("replay")["events"] > 0, "nothing was recorded"
            assert_equal("invariants that a delay breaks", broken_by_delays(rig), [])
        except Exception:
            print(f"FAIL {name}\n{traceback.format_exc(limit=-3)}{rig.report()}", flush=True)
            return False
    print(f"ok   {name}", flush=True)
    return True


def restart_without_network() -> None:
    """Replaces this process with the same command, in a network namespace that has only loopback."""
    namespaces = "-n" if os.geteuid() == 0 else "-rn"
    isolate = ["unshare", namespaces, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    os.execvpe("unshare", [*isolate, sys.executable, *sys.argv], os.environ | {"PANEWARD_ISOLATED": "1"})


def main() -> None:
    if not BINARY.exists():
        sys.exit(f"{BINARY} does not exist: run `cargo build`, or set PANEWARD")
    if not os.environ.get("PANEWARD_ISOLATED"):
        agents.install()
        if sys.argv[1:] == ["aider"]:
            aider.install()
        restart_without_network()

    words = sys.argv[1:]
    chosen = [name for name in SCENARIOS if not words or any(word in name for word in words)]
    with ProcessPoolExecutor(int(os.environ.get("PANEWARD_JOBS", "2"))) as pool:
        failed = [
            name for name, has_passed in zip(chosen, pool.map(run_scenario, chosen), strict=True) if not has_passed
        ]
        # An agent may drop a key on a busy machine, so a few failures count only if they recur with nothing beside.
        unsteady = []
        if os.environ.get("CI") and len(failed) <= MAX_UNSTEADY:
            unsteady = [name for name in failed if all(pool.submit(run_scenario, name).result() for _ in range(2))]
    for name in unsteady:
        print(f"UNSTEADY {name}: it failed as shown above, and then held twice alone")
    print(f"{len(chosen) - len(failed)} of {len(chosen)} hold at the first try")
    if not chosen or len(failed) > len(unsteady):
        sys.exit(1)


if __name__ == "__main__":
    main()
