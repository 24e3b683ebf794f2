#!/bin/sh
# Writes a throwaway HOME in which pi starts straight at its prompt and
# talks to mock_chat.py, then prints NAME=VALUE lines for `env -i`.
#
# Usage:   pi.sh DIR PORT PROJECT_DIR
#
# pi runs every tool without asking, so an extension asks for a command starting with `touch ask`.
set -eu
[ $# -eq 3 ] || { echo "usage: $0 DIR PORT PROJECT_DIR" >&2; exit 2; }
mkdir -p "$1/.pi/agent/extensions" "$1/tmp" "$3"
home=$(cd "$1" && pwd -P)

cat > "$home/.pi/agent/models.json" <<JSON
{
  "providers": {
    "mock": {
      "baseUrl": "http://127.0.0.1:$2/v1",
      "api": "openai-completions",
      "apiKey": "dummy-key-for-the-mock-server",
      "models": [{"id": "mock"}]
    }
  }
}
JSON
echo '{"defaultProvider": "mock", "defaultModel": "mock"}' > "$home/.pi/agent/settings.json"
cat > "$home/.pi/agent/extensions/ask.js" <<'JS'
export default (pi) =>
  pi.on("tool_call", async ({ input }, context) => {
    const isRefused = input.command?.startsWith("touch ask") && !(await context.ui.confirm("Run it?", input.command));
    return isRefused ? { block: true, reason: "refused" } : undefined;
  });
JS

cat <<ENV
HOME=$home
PATH=/usr/local/bin:/usr/bin:/bin
TMPDIR=$home/tmp
SHELL=/bin/bash
TERM=xterm-256color
LANG=C.UTF-8
PI_OFFLINE=1
ENV
