#!/usr/bin/env python3
"""Mock Anthropic Messages API for Claude Code and OpenCode. Loopback only.

Usage: mock_anthropic.py PORT      (prints the port it listens on; 0 picks one)

A directive in the latest user prompt chooses the reply:
  (none)        "ok: <prompt>"
  #sleep N      streams text, finishing after N seconds
  #wait N       sends nothing for N seconds, then "ok: <prompt>"
  #bash CMD     one shell tool call, then "done"
  #bg CMD       the same with run_in_background (Claude Code only)
  #write PATH   one file-write tool call, then "done"
  #task [TEXT]  one sub-agent call whose prompt is TEXT, then "done"
  #fail STATUS  that HTTP error
  #recall       "history: " + every earlier user prompt, joined by " | "
Requests without tools (titles and the like) get a fixed text. Unpaired tool_use
or tool_result blocks get a 400. MOCK_LOG=FILE appends each request as a JSON line.
"""

import json
import os
import re
import sys
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
DIRECTIVE = re.compile(r"#(sleep|wait|bash|bg|write|task|fail|recall)\b *(.*)")
# Text that a CLI adds to user messages on its own.
INJECTED = re.compile(
    r"<(system-reminder|task-notification|local-command-\w+|command-\w+)>.*?</\1>"
    r"|\[Request interrupted[^\]]*\]"
    r"|The user sent a new message while you were working:|This is how Claude Code surfaces.*",
    re.DOTALL,
)
ERRORS = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}


def blocks(message: Json, kind: str) -> list[Json]:
    content = message["content"]
    if isinstance(content, str):
        content = [{"type": "text", "text": content}]
    return [block for block in content if block["type"] == kind]


def prompts(messages: list[Json]) -> list[str]:
    """The texts that a person sent, without what the CLI added."""
    texts = []
    for message in messages:
        if message["role"] != "user":
            continue
        for block in blocks(message, "text"):
            text = INJECTED.sub("", block["text"]).strip()
            if text:
                texts.append(text)
    return texts


def pairing_error(messages: list[Json]) -> str | None:
    """What the real API would say of a tool call without a result, or a result without a call."""
    pending: set[str] = set()
    for message in [*messages, {"content": []}]:
        results = {block["tool_use_id"] for block in blocks(message, "tool_result")}
        if pending - results:
            return f"tool_use ids without tool_result blocks immediately after: {pending - results}"
        if results - pending:
            return f"unexpected tool_use_id found in tool_result blocks: {results - pending}"
        pending = {block["id"] for block in blocks(message, "tool_use")}
    return None


def tool_name(verb: str, tools: list[Json]) -> str:
    """The client's own spelling of the tool for a directive."""
    candidates = {"write": ["write"], "task": ["agent", "task"]}.get(verb, ["bash"])
    for tool in tools:
        if tool["name"].lower() in candidates:
            return str(tool["name"])
    return candidates[0]


def tool_call(verb: str, arg: str, tools: list[Json]) -> Json:
    name = tool_name(verb, tools)
    is_claude = name[0].isupper()  # Claude Code capitalises its tools' names, and OpenCode does not.
    args: Json = {"command": arg, "description": "mock command"}
    if verb == "bg":
        args["run_in_background"] = True
    elif verb == "write":
        args = {"file_path" if is_claude else "filePath": arg, "content": "written by mock\n"}
    elif verb == "task":
        args = {
            "description": "mock task",
            "prompt": arg or "sub-agent work",
            "subagent_type": "general-purpose" if is_claude else "general",
        }
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:24]}", "name": name, "input": args}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass

    def send_json(self, status: int, body: Json) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def fail(self, status: int, text: str) -> None:
        error = {"type": ERRORS.get(status, "api_error"), "message": text}
        self.send_json(status, {"type": "error", "error": error})

    def event(self, kind: str, **fields: Any) -> None:
        self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())

    def reply(self, request: Json, content: str | Json, seconds: float = 0) -> None:
        block = {"type": "text", "text": content} if isinstance(content, str) else content
        stop = "end_turn" if isinstance(content, str) else "tool_use"
        message = {
            "id": f"msg_{uuid.uuid4().hex[:24]}",
            "type": "message",
            "role": "assistant",
            "model": request.get("model"),
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": {"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 1},
        }
        if not request.get("stream"):
            time.sleep(seconds)
            return self.send_json(200, {**message, "content": [block], "stop_reason": stop})
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.event("message_start", message=message)
        if isinstance(content, str):
            empty = {**block, "text": ""}
            delta = {"type": "text_delta", "text": content}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        self.event("content_block_start", index=0, content_block=empty)
        self.event("content_block_delta", index=0, delta=delta)
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 0.5))
            self.event("content_block_delta", index=0, delta={"type": "text_delta", "text": " ."})
        self.event("content_block_stop", index=0)
        self.event("message_delta", delta={"stop_reason": stop, "stop_sequence": None}, usage={"output_tokens": 5})
        self.event("message_stop")

    def answer(self, request: Json) -> None:
        messages = [message for message in request["messages"] if message["role"] != "system"]
        if problem := pairing_error(messages):
            return self.fail(400, problem)
        if not request.get("tools"):
            return self.reply(request, "mock text")
        if not prompts(messages[-1:]):  # Only a tool result or a task notification.
            return self.reply(request, "done")
        *earlier, prompt = prompts(messages)
        if "Respond with TEXT ONLY" in prompt:  # Claude Code's /compact.
            return self.reply(request, f"summary of {len(earlier)} prompts")
        found = DIRECTIVE.search(prompt)
        verb = found[1] if found else ""
        arg = found[2].strip() if found else ""
        if verb == "fail":
            return self.fail(int(arg.split()[0]), "mock failure")
        if verb == "recall":
            return self.reply(request, "history: " + " | ".join(earlier))
        if verb in ("bash", "bg", "write", "task"):
            return self.reply(request, tool_call(verb, arg, request["tools"]))
        if verb == "wait":
            time.sleep(float(arg.split()[0]))
        seconds = float(arg.split()[0]) if verb == "sleep" else 0
        self.reply(request, f"ok: {prompt}", seconds)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.split("?")[0]
        try:
            request = json.loads(body)
            if log := os.environ.get("MOCK_LOG"):
                with open(log, "a", encoding="utf-8") as file:
                    file.write(json.dumps({"time": time.time(), "path": path, **request}) + "\n")
            if path.endswith("/count_tokens"):
                self.send_json(200, {"input_tokens": 10})
            elif path.endswith("/messages"):
                self.answer(request)
            else:
                self.fail(404, "not found")
        except ConnectionError:
            pass  # The client interrupted its turn or died.
        except (ValueError, LookupError) as problem:
            self.fail(400, f"bad request or directive: {problem!r}")


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
