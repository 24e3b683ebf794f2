#!/usr/bin/env python3
"""The real Claude Code, Codex and OpenCode against mock models, in a network namespace with only loopback.

    tests/real/run.py [WORD…]     runs the scenarios whose names contain a WORD, or all

Needs a built paneward (or $PANEWARD), npm, tmux, iproute2, and root or user namespaces.
Installs the agents under $PANEWARD_AGENTS on first use.
"""

import os
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import agents
import linking
import repairing
import restoring
import scripting
import tracking
from picture import picture
from rig import BINARY, Rig, same

SUBJECTS = [tracking, repairing, restoring, linking, scripting]
SCENARIOS: dict[str, Callable[[Rig], None]] = {
    f"{kind}_{body.__name__}": partial(body, kind=kind)
    for subject in SUBJECTS
    for body in subject.FOR_EACH_AGENT
    for kind in agents.AGENTS
} | {body.__name__: body for subject in SUBJECTS for body in subject.OTHERS}
if sys.argv[1:] == ["picture"]:
    SCENARIOS["picture"] = picture


def attempt(name: str) -> bool:
    with Rig() as rig:
        try:
            SCENARIOS[name](rig)
            same("lost signals", rig.decisions("signal.lost", "*", "reason"), [])
            assert rig.json("replay")["events"] > 0, "nothing was recorded"
        except Exception:
            print(f"FAIL {name}\n{traceback.format_exc(limit=-3)}{rig.report()}", flush=True)
            return False
    print(f"ok   {name}", flush=True)
    return True


def main() -> None:
    if not BINARY.exists():
        sys.exit(f"{BINARY} does not exist: run `cargo build`, or set PANEWARD")
    if not os.environ.get("PANEWARD_ISOLATED"):
        agents.install()
        isolate = ["unshare", "-rn" if os.geteuid() else "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        os.execvpe("unshare", [*isolate, sys.executable, *sys.argv], os.environ | {"PANEWARD_ISOLATED": "1"})
    chosen = [name for name in SCENARIOS if any(word in name for word in sys.argv[1:] or [""])]
    with ProcessPoolExecutor(int(os.environ.get("PANEWARD_JOBS", "2"))) as pool:
        passed = sum(pool.map(attempt, chosen))
    print(f"{passed} of {len(chosen)} hold")
    sys.exit(passed < len(chosen) or not chosen)


if __name__ == "__main__":
    main()
