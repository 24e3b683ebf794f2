#!/bin/sh
# Usage: codex.sh DIR PORT PROJECT_DIR
# Writes a throwaway HOME in DIR in which Codex CLI starts straight at its prompt and talks
# to mock_openai.py on PORT, and prints NAME=VALUE lines for `env -i` (add PATH yourself).
# As for any user, a plain `codex` copies 400 MB into DIR and starts a daemon that outlives it:
# pass --no-daemon, or run `codex app-server daemon stop` afterwards.
# The model uses code mode (tools run from an `exec` script); `-m gpt-5.5` calls tools directly.
set -eu
[ $# -eq 3 ] || { echo "usage: $0 DIR PORT PROJECT_DIR" >&2; exit 2; }
mkdir -p "$1/.codex/app-server-daemon" "$1/tmp" "$3"
home=$(cd "$1" && pwd -P)
project=$(cd "$3" && pwd -P)

cat >"$home/.codex/config.toml" <<TOML
model = "gpt-6.3-astra"
model_provider = "mock"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false

[model_providers.mock]
name = "mock"
base_url = "http://127.0.0.1:$2/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[projects."$project"]
trust_level = "trusted"

[analytics]
enabled = false

[feedback]
enabled = false

[features]
apps = false
plugins = false
daemon_updates = false

[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"
TOML
echo '{"updater":{"autoUpdateEnabled":false}}' >"$home/.codex/app-server-daemon/settings.json"

# Codex does not install its helper programs when CODEX_HOME is inside TMPDIR.
cat <<ENV
HOME=$home
CODEX_HOME=$home/.codex
TMPDIR=$home/tmp
MOCK_API_KEY=dummy
TERM=xterm-256color
LANG=C.UTF-8
ENV
