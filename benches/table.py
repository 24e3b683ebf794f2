#!/usr/bin/env python3
"""Every figure of docs/performance.md, each beside its baseline in the same run.

    cargo build --release && benches/table.py [WORD…]     runs the rows whose names contain a WORD, or all

Needs tmux, Node.js, GNU time, zstd, ripgrep and 12 GB in the temporary directory.
"""

import os
import sys
from pathlib import Path

os.environ.setdefault("PANEWARD", str(Path(__file__).parents[1] / "target/release/paneward"))

import copies
import panes
import reading
import scaling
import search
import terminals
from measuring import Rig

words = sys.argv[1:]
for row in [*reading.ROWS, *terminals.ROWS, *panes.ROWS, *scaling.ROWS, *copies.ROWS, *search.ROWS]:
    if not words or any(word in row.__name__ for word in words):
        with Rig() as rig:
            row(rig)
