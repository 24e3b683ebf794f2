#!/usr/bin/env python3
"""The scenarios of run.py, on the newest release of each agent in place of the pinned one.

    tests/real/newest.py [WORD…]     runs the scenarios whose names contain a WORD, or all

Installs the agents beside the pinned ones, in a folder whose name ends in -newest.
"""

import json
import os
import subprocess

import agents
import run


def install_newest() -> None:
    folder = agents.INSTALLED.with_name(f"{agents.INSTALLED.name}-newest")
    agents.install_node(folder / "node")
    for kind, agent in agents.AGENTS.items():
        subprocess.run(["npm", "install", "--silent", "--prefix", folder / kind, f"{agent.package}@latest"], check=True)
        manifest = json.loads((folder / kind / "node_modules" / agent.package / "package.json").read_text())
        print(f"{kind}: the newest is {manifest['version']}, and {agent.version} is pinned", flush=True)
    os.environ["PANEWARD_AGENTS"] = str(folder)


if __name__ == "__main__":
    if not os.environ.get("PANEWARD_ISOLATED"):
        install_newest()
        run.restart_without_network()
    run.main()
