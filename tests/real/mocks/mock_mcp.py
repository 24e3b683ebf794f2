#!/usr/bin/env python3
"""An MCP server with no tools, on standard input and output."""

import json
import sys

for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    answer: dict[str, object]
    if request["method"] == "initialize":
        server = {"capabilities": {"tools": {}}, "serverInfo": {"name": "mock", "version": "1"}}
        answer = {"result": {"protocolVersion": request["params"]["protocolVersion"], **server}}
    elif request["method"] == "tools/list":
        answer = {"result": {"tools": []}}
    else:
        answer = {"error": {"code": -32601, "message": "Method not found"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
