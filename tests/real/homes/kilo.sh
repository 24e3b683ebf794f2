#!/bin/sh
# Writes a throwaway HOME in which Kilo CLI starts straight at its prompt and
# talks to mock_chat.py, then prints NAME=VALUE lines for `env -i`.
#
# Usage:   kilo.sh DIR PORT PROJECT_DIR
#
# Tools are pre-approved; a command starting with `touch ask` raises a
# permission prompt.
set -eu
[ $# -eq 3 ] || { echo "usage: $0 DIR PORT PROJECT_DIR" >&2; exit 2; }
mkdir -p "$1/.config/kilo/node_modules" "$1/tmp" "$3"
home=$(cd "$1" && pwd -P)

cat > "$home/.config/kilo/kilo.json" <<JSON
{
  "autoupdate": false,
  "share": "disabled",
  "enabled_providers": ["mock"],
  "model": "mock/mock",
  "small_model": "mock/mock",
  "provider": {
    "mock": {
      "npm": "@ai-sdk/openai-compatible",
      "options": {"baseURL": "http://127.0.0.1:$2/v1", "apiKey": "dummy-key-for-the-mock-server"},
      "models": {"mock": {"name": "Mock", "limit": {"context": 200000, "output": 8000}}}
    }
  },
  "permission": {"edit": "allow", "bash": {"*": "allow", "touch ask*": "ask"}}
}
JSON

# As for OpenCode, make the plugin package look installed.
deps='{"dependencies": {"@kilocode/plugin": "7.7.7"}}'
echo "$deps" > "$home/.config/kilo/package.json"
echo "{\"packages\": {\"\": $deps}}" > "$home/.config/kilo/package-lock.json"

cat <<ENV
HOME=$home
PATH=/usr/local/bin:/usr/bin:/bin
TMPDIR=$home/tmp
SHELL=/bin/bash
TERM=xterm-256color
LANG=C.UTF-8
KILO_DISABLE_AUTOUPDATE=1
KILO_DISABLE_MODELS_FETCH=1
KILO_DISABLE_DEFAULT_PLUGINS=1
KILO_DISABLE_LSP_DOWNLOAD=1
KILO_DISABLE_CLAUDE_CODE=1
KILO_TELEMETRY_LEVEL=off
ENV
