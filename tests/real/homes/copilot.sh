#!/bin/sh
# Writes a throwaway HOME in which GitHub Copilot CLI starts straight at its prompt and
# talks to mock_chat.py with no login, then prints NAME=VALUE lines for `env -i`.
#
# Usage:   copilot.sh DIR PORT PROJECT_DIR
#
# Only what `--allow-tool` names is pre-approved, so a command such as `touch ask` raises a permission prompt.
set -eu
[ $# -eq 3 ] || { echo "usage: $0 DIR PORT PROJECT_DIR" >&2; exit 2; }
mkdir -p "$1/.copilot" "$1/tmp" "$3"
home=$(cd "$1" && pwd -P)
project=$(cd "$3" && pwd -P | sed 's/[\\"]/\\&/g')

printf '{"trustedFolders": ["%s"]}\n' "$project" > "$home/.copilot/config.json"
echo '{"banner": "never"}' > "$home/.copilot/settings.json"

cat <<ENV
HOME=$home
PATH=/usr/local/bin:/usr/bin:/bin
TMPDIR=$home/tmp
SHELL=/bin/bash
TERM=xterm-256color
LANG=C.UTF-8
COPILOT_OFFLINE=true
COPILOT_AUTO_UPDATE=false
COPILOT_PROVIDER_BASE_URL=http://127.0.0.1:$2/v1
COPILOT_PROVIDER_API_KEY=dummy-key-for-the-mock-server
COPILOT_MODEL=mock
ENV
