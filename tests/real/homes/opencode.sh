#!/bin/sh
# Writes a throwaway HOME in which OpenCode starts straight at its prompt and
# talks to mock_anthropic.py, then prints NAME=VALUE lines for `env -i`.
#
# Usage:   opencode.sh DIR PORT PROJECT_DIR
#
# Tools are pre-approved; a command starting with `touch ask` raises a
# permission prompt.
set -eu
[ $# -eq 3 ] || { echo "usage: $0 DIR PORT PROJECT_DIR" >&2; exit 2; }
mkdir -p "$1/.config/opencode/node_modules" "$1/tmp" "$3"
home=$(cd "$1" && pwd -P)

cat > "$home/.config/opencode/opencode.json" <<JSON
{
  "autoupdate": false,
  "share": "disabled",
  "enabled_providers": ["mock"],
  "model": "mock/mock",
  "small_model": "mock/mock",
  "provider": {
    "mock": {
      "npm": "@ai-sdk/anthropic",
      "options": {"baseURL": "http://127.0.0.1:$2/v1", "apiKey": "dummy-key-for-the-mock-server"},
      "models": {"mock": {"name": "Mock", "limit": {"context": 200000, "output": 8000}}}
    }
  },
  "permission": {"edit": "allow", "bash": {"*": "allow", "touch ask*": "ask"}}
}
JSON

# OpenCode downloads its plugin package at start unless it looks installed.
deps='{"dependencies": {"@opencode-ai/plugin": "1.19.5"}}'
echo "$deps" > "$home/.config/opencode/package.json"
echo "{\"packages\": {\"\": $deps}}" > "$home/.config/opencode/package-lock.json"

cat <<ENV
HOME=$home
PATH=/usr/local/bin:/usr/bin:/bin
TMPDIR=$home/tmp
SHELL=/bin/bash
TERM=xterm-256color
LANG=C.UTF-8
OPENCODE_DISABLE_AUTOUPDATE=1
OPENCODE_DISABLE_MODELS_FETCH=1
OPENCODE_DISABLE_DEFAULT_PLUGINS=1
OPENCODE_DISABLE_LSP_DOWNLOAD=1
OPENCODE_DISABLE_CLAUDE_CODE=1
ENV
