"""`tests/real/run.py picture`, in the project's root, makes docs/top.svg from a run of the real agents."""

import html
import re
import time
from dataclasses import dataclass
from pathlib import Path

from agents import MAIN_AGENTS, set_up, start
from rig import BINARY, Rig

# The colours of the terminal's palette that `top` uses, by their number.
COLOURS = {"1": "#f7768e", "2": "#9ece6a", "3": "#e0af68", "6": "#7dcfff"}
COLUMNS = 100
ROWS = 24
CELL_WIDTH = 8.4
LINE_HEIGHT = 19
# An optional sequence that sets the style, and the text up to the next one.
STYLED_RUN = re.compile(r"(?:\x1b\[([\d;]*)m)?([^\x1b]*)")


@dataclass
class Style:
    colour: str = ""
    is_bold: bool = False
    is_dim: bool = False
    is_reversed: bool = False

    def apply(self, codes: str) -> None:
        """Applies the parameters of one `CSI ... m` sequence."""
        foreground = re.fullmatch(r"(?:38;5;|3)([1236])", codes)
        if foreground:
            self.colour = COLOURS[foreground[1]]
            return
        for code in codes.split(";"):
            if code == "0":
                self.colour = ""
                self.is_bold = self.is_dim = self.is_reversed = False
            elif code == "1":
                self.is_bold = True
            elif code == "2":
                self.is_dim = True
            elif code == "7":
                self.is_reversed = True
            elif code == "39":
                self.colour = ""


def draw_run(text: str, row: int, column: int, style: Style) -> list[str]:
    """The SVG elements for a run of text in one style."""
    x = round(12 + column * CELL_WIDTH, 1)
    y = 24 + row * LINE_HEIGHT
    width = round(len(text) * CELL_WIDTH, 1)
    shapes = []
    if style.is_reversed and text:
        shapes.append(f'<rect x="{x}" y="{y - 14}" width="{width}" height="{LINE_HEIGHT}" fill="#33467c"/>')
    if text.strip():
        fill = style.colour or ("#7f88b0" if style.is_dim else "#c0caf5")
        weight = "bold" if style.is_bold else "normal"
        attributes = f'textLength="{width}" fill="{fill}" font-weight="{weight}"'
        shapes.append(f'<text x="{x}" y="{y}" {attributes}>{html.escape(text)}</text>')
    return shapes


def svg(screen: str) -> str:
    shapes = []
    style = Style()
    for row, line in enumerate(screen.splitlines()):
        column = 0
        for codes, text in STYLED_RUN.findall(line):
            style.apply(codes)
            shapes += draw_run(text, row, column, style)
            column += len(text)
    size = f'width="{COLUMNS * CELL_WIDTH + 24:.0f}" height="{ROWS * LINE_HEIGHT + 20}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="monospace" font-size="14" xml:space="preserve">'
    )
    return "\n".join([head, f'<rect {size} rx="6" fill="#1a1b26"/>', *shapes, "</svg>\n"])


def picture(rig: Rig) -> None:
    rig.project = rig.home / "shop"
    rig.project.mkdir()
    set_up(rig, *MAIN_AGENTS)
    rig.call("git", "init", "-b", "main")
    rig.call("git", "-c", "user.name=u", "-c", "user.email=u@example.org", "commit", "--allow-empty", "-m", "start")
    # Each pane's agent, the first prompt that gives it its title, and the prompt that gives it its state.
    work = {
        "api": ("claude", "Add rate limits to the orders API", "#bash touch ask_limits.rs"),
        "docs": ("claude", "Document the refund flow", "#sleep 9"),
        "infra": ("codex", "Move the build cache to a volume", "#sleep 90"),
        "tests": ("codex", "Find the flaky checkout test", "#sleep 22"),
        "web": ("opencode", "Restyle the basket page", "#sleep 90"),
    }
    for name, (kind, title, _) in work.items():
        start(rig, kind, name)
        rig.run("send", name, title, "--wait")
    for name, (_, _, prompt) in sorted(work.items(), reverse=True):
        rig.run("send", name, prompt)
        time.sleep(6)
    rig.press("docs", "Space")
    rig.window("top", "sh", "-c", f'stty cols {COLUMNS} rows {ROWS}; exec "$0" top', BINARY)
    rig.see("top", "refund")
    time.sleep(1)
    screen = "\n".join(rig.tmux("capture-pane", "-peN", "-t", "=top:").splitlines()[:ROWS])
    print(rig.screen("top").rstrip())
    (Path.cwd() / "docs/top.svg").write_text(svg(screen))
