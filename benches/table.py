#!/usr/bin/env python3
"""Every figure of docs/performance.md, each beside its baseline in the same run.

    cargo build --release && benches/table.py [WORD…]     runs the rows whose names contain a WORD, or all

Needs tmux, Node.js, GNU time and 3 GB in the temporary directory.
"""

import os
import sys
from pathlib import Path

os.environ.setdefault("PANEWARD", str(Path(__file__).parents[1] / "target/release/paneward"))

import panes
import reading
import scaling
import terminals
from measuring import Rig

for row in [*reading.ROWS, *terminals.ROWS, *panes.ROWS, *scaling.ROWS]:
    if any(word in row.__name__ for word in sys.argv[1:] or [""]):
        with Rig() as rig:
            row(rig)
