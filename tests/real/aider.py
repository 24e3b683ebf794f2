"""The manual's recipe for aider, a custom agent. Its settings and its command are read from the page."""

import json
import re
import shutil
import subprocess
import sys
import time

from agents import HERE, INSTALLED, start_mock_model
from rig import Rig, assert_equal, until

VERSION = "0.86.2"
VENV = INSTALLED / "aider"
REPOSITORY = HERE.parents[1]
START_SECONDS = 100


def install() -> None:
    """This needs the network, unless the pinned version is there."""
    if not any(VENV.glob(f"lib/*/site-packages/aider_chat-{VERSION}.dist-info")):
        subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
        subprocess.run([VENV / "bin/pip", "install", "--quiet", f"aider-chat=={VERSION}"], check=True)


def from_manual(language: str) -> str:
    """The example's code block in this language."""
    example = (REPOSITORY / "docs/custom-agents.md").read_text().split("## Example: aider")[1]
    assert VERSION in example, "the manual names another version"
    return example.split(f"```{language}\n")[1].split("```")[0].strip()


def set_up(rig: Rig) -> None:
    (rig.home / "aider").mkdir()
    for entry in ("bin", "lib", "pyvenv.cfg"):
        (rig.home / "aider" / entry).symlink_to(VENV / entry)
    shutil.copy(REPOSITORY / "examples/tracked_aider.py", rig.home / "aider")
    (rig.home / ".config/paneward").mkdir(parents=True)
    (rig.home / ".config/paneward/config.toml").write_text(from_manual("toml"))

    port = start_mock_model(rig, "kilo")  # It speaks the same API.
    rig.env |= {
        "OPENAI_API_BASE": f"http://127.0.0.1:{port}/v1",
        "OPENAI_API_KEY": "dummy-key-for-the-mock-server",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }
    # JSON is YAML too.
    settings = {"check-update": False, "analytics-disable": True, "show-release-notes": False, "gitignore": False}
    (rig.home / ".aider.conf.yml").write_text(json.dumps(settings))
    # The mock obeys only requests that offer a tool, and would echo a reminder that is added to the prompt.
    tools = [{"type": "function", "function": {"name": "unused"}}]
    model = {"name": "openai/gpt-4o", "reminder": "sys", "extra_params": {"tools": tools}}
    (rig.home / ".aider.model.settings.yml").write_text(json.dumps([model]))
    # Without this, aider tries to download a list of prices.
    prices = rig.home / ".aider/caches/model_prices_and_context_window.json"
    prices.parent.mkdir(parents=True)
    prices.write_text(json.dumps({"gpt-4o": {"litellm_provider": "openai", "max_input_tokens": 128000}}))
    rig.call("git", "init")


def tell(rig: Rig, name: str, prompt: str, code: int = 0) -> str:
    """Returns the turn's outcome."""
    return str(rig.json("send", name, prompt, "--wait", "--timeout", START_SECONDS, code=code)["outcome"])


def assert_recalls(rig: Rig, name: str, prompt: str) -> None:
    """The model's new reply must have this earlier prompt. No start of aider shows old replies."""
    assert_equal("outcome", tell(rig, name, "#recall"), "completed")
    screen = " ".join(rig.run("read", name).out.split())
    assert re.search(f"history: .*{prompt}", screen.rpartition("> #recall")[2]), f"{prompt} is lost: {screen}"


def try_each_outcome(rig: Rig, name: str) -> None:
    assert_equal("outcome", tell(rig, name, "apples\nplums"), "completed")
    assert "> plums" in rig.run("read", name).out, "the prompt's lines are joined"
    assert_equal("outcome", tell(rig, name, "#fail 400", code=1), "failed")

    rig.json("send", name, "#sleep 60")
    until("the reply to begin", lambda: "ok: #sleep" in rig.run("read", name).out)
    rig.settle(name, state="busy")
    rig.run("keys", name, "C-c")
    rig.settle(name, state="idle", turns=3)

    rig.json("send", name, "/run echo pears", "--raw")
    rig.settle(name, state="blocked")
    until("the question", lambda: "output to the chat?" in rig.run("read", name).out)
    rig.run("keys", name, "y", "Enter")
    rig.settle(name, state="idle", turns=4)
    outcomes = rig.decisions("turn.ended", name, "outcome")
    assert_equal("outcomes", outcomes, ["completed", "failed", "interrupted", "completed"])


def crash_a_second_later(rig: Rig) -> None:
    time.sleep(1.5)  # The last turn is then in the copy.
    rig.crash()


def assert_restored(rig: Rig, name: str) -> None:
    assert_equal("verdicts", {pane["name"]: pane["verdict"] for pane in rig.json("restore")["panes"]}, {name: "OK"})


def aider_works_as_the_manual_says(rig: Rig) -> None:
    set_up(rig)
    command = from_manual("text")
    rig.window("api", "sh", "-c", command)
    rig.settle("api", agent="aider", running=True)
    try_each_outcome(rig, "api")

    crash_a_second_later(rig)
    assert_restored(rig, "api")
    assert_recalls(rig, "api", "apples")

    crash_a_second_later(rig)
    (rig.project / ".aider.chat.history.md").unlink()
    assert_restored(rig, "api")
    assert_recalls(rig, "api", "apples")

    rig.json("park", "api")
    rig.settle("api", parked=True, running=False)
    assert_recalls(rig, "api", "apples")
    rig.run("close", "api")

    rig.call("tmux", "new-session", "-d", "-x", 160, "-y", 50, "sh")
    rig.run("tmux", "adopt")
    rig.call("tmux", "send-keys", command.split(" -- ")[1] + " --chat-history-file other.md", "Enter")
    rig.settle("aider-1", agent="aider", running=True)
    try_each_outcome(rig, "aider-1")
    crash_a_second_later(rig)
    (rig.project / "other.md").unlink()
    assert_restored(rig, "aider-1")
    assert_recalls(rig, "aider-1", "apples")
