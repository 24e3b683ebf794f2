"""`tests/real/run.py picture`, in the project's root, makes docs/top.svg from a run of the real agents."""

import html
import re
import time
from pathlib import Path

from agents import AGENTS, set_up, start
from rig import BINARY, Rig

COLOURS = {"1": "#f7768e", "2": "#9ece6a", "3": "#e0af68", "6": "#7dcfff"}
WIDTH, HEIGHT, CELL, LINE = 100, 11, 8.4, 19


def svg(screen: str) -> str:
    shapes, colour, is_bold, is_dim, is_reversed = [], "", False, False, False
    for row, line in enumerate(screen.splitlines()):
        column = 0
        for codes, text in re.findall(r"(?:\x1b\[([\d;]*)m)?([^\x1b]*)", line):
            if match := re.fullmatch(r"(?:38;5;|3)([1236])", codes):
                colour = COLOURS[match[1]]
            elif codes:
                for code in codes.split(";"):
                    colour = "" if code in ("0", "39") else colour
                    is_bold = code == "1" or is_bold and code != "0"
                    is_dim = code == "2" or is_dim and code != "0"
                    is_reversed = code == "7" or is_reversed and code != "0"
            x, y, length = round(12 + column * CELL, 1), 24 + row * LINE, round(len(text) * CELL, 1)
            if is_reversed and text:
                shapes.append(f'<rect x="{x}" y="{y - 14}" width="{length}" height="{LINE}" fill="#33467c"/>')
            if text.strip():
                fill, weight = colour or ("#7f88b0" if is_dim else "#c0caf5"), "bold" if is_bold else "normal"
                style = f'textLength="{length}" fill="{fill}" font-weight="{weight}"'
                shapes.append(f'<text x="{x}" y="{y}" {style}>{html.escape(text)}</text>')
            column += len(text)
    size = f'width="{WIDTH * CELL + 24:.0f}" height="{HEIGHT * LINE + 20}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="monospace" font-size="14" xml:space="preserve">'
    )
    return "\n".join([head, f'<rect {size} rx="6" fill="#1a1b26"/>', *shapes, "</svg>\n"])


def picture(rig: Rig) -> None:
    rig.project = rig.home / "shop"
    rig.project.mkdir()
    set_up(rig, *AGENTS)
    rig.call("git", "init", "-b", "main")
    rig.call("git", "-c", "user.name=u", "-c", "user.email=u@example.org", "commit", "--allow-empty", "-m", "start")
    work = {
        "api": ("claude", "Add rate limits to the orders API", "#bash touch limits.rs"),
        "docs": ("claude", "Document the refund flow", "#sleep 9"),
        "infra": ("codex", "Move the build cache to a volume", "#sleep 90"),
        "tests": ("codex", "Find the flaky checkout test", "#sleep 22"),
        "web": ("opencode", "Restyle the basket page", "#sleep 90"),
    }
    for name, (kind, title, _) in work.items():
        start(rig, kind, name)
        rig.run("send", name, title, "--wait")
    for name, (*_, prompt) in sorted(work.items(), reverse=True):
        rig.run("send", name, prompt)
        time.sleep(6)
    rig.press("docs", "Space")
    rig.window("top", "sh", "-c", f'stty cols {WIDTH} rows {HEIGHT}; exec "$0" top', BINARY)
    rig.see("top", "refund")
    time.sleep(1)
    screen = "\n".join(rig.tmux("capture-pane", "-peN", "-t", "=top:").splitlines()[:HEIGHT])
    print(rig.screen("top").rstrip())
    (Path.cwd() / "docs/top.svg").write_text(svg(screen))
