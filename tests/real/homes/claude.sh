#!/bin/sh
# Writes a throwaway HOME in which Claude Code starts straight at its prompt and
# talks to mock_anthropic.py, then prints NAME=VALUE lines for `env -i`.
#
# Usage:   claude.sh DIR PORT PROJECT_DIR
#
# Bash, Write and Agent are pre-approved; a command starting with `touch ask`
# raises a permission prompt.
set -eu
[ $# -eq 3 ] || { echo "usage: $0 DIR PORT PROJECT_DIR" >&2; exit 2; }
mkdir -p "$1/.claude" "$1/tmp" "$3"
home=$(cd "$1" && pwd -P)
project=$(cd "$3" && pwd -P | sed 's/[\\"]/\\&/g')
key=dummy-key-for-the-mock-server

# A key is approved by its last 20 characters.
cat > "$home/.claude.json" <<JSON
{
  "hasCompletedOnboarding": true,
  "hasSeenAutoDefaultNudge": true,
  "hasSeenAutoDefaultNotice": true,
  "customApiKeyResponses": {"approved": ["$(printf %s "$key" | tail -c 20)"], "rejected": []},
  "projects": {"$project": {"hasTrustDialogAccepted": true, "hasCompletedProjectOnboarding": true}}
}
JSON
cat > "$home/.claude/settings.json" <<JSON
{
  "permissions": {
    "defaultMode": "default",
    "allow": ["Bash", "Write", "Edit", "Agent"],
    "ask": ["Bash(touch ask*)"]
  }
}
JSON

cat <<ENV
HOME=$home
PATH=/usr/local/bin:/usr/bin:/bin
TMPDIR=$home/tmp
XDG_RUNTIME_DIR=$home/tmp
SHELL=/bin/bash
TERM=xterm-256color
LANG=C.UTF-8
ANTHROPIC_BASE_URL=http://127.0.0.1:$2
ANTHROPIC_API_KEY=$key
CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
DISABLE_AUTOUPDATER=1
DISABLE_TELEMETRY=1
DISABLE_ERROR_REPORTING=1
ENV
