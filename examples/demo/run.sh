#!/bin/sh
# A whole workflow on a scratch repository with a real bug. Run it through `make demo`.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d "${TMPDIR:-/tmp}/holt-demo.XXXXXX")
export HOLT_HOME="$scratch/state"
server=
trap 'holt destroy --quiet --yes --name default-1 >/dev/null 2>&1 || true
      [ -z "$server" ] || kill "$server" 2>/dev/null || true' EXIT
trap 'exit 130' INT TERM

show() { printf '\n$ %s\n' "$*" >&2; }

team() { # the coder's folder, then its further keys
    sandbox=bwrap
    why=$(python -c 'from holt_plugins.sandboxes.bwrap import why_unusable; print(why_unusable())')
    if [ -n "$why" ]; then
        echo "Bubblewrap cannot run here ($why), so this demo uses sandbox: none."
        sandbox=none
    fi
    mkdir agents && cp -R "$1" agents/coder && shift
    cat >holt.yml <<EOF
version: "1.0"
sandbox: $sandbox
mounts: ["$(python -c 'import sys; print(sys.base_prefix)')"]
agents:
  Coder:
    build: {context: agents/coder}
$(printf '    %s\n' "$@")
    bids: {GoalDefined: exclusive}
    workspace: {mode: rw}
  Tests:
    driver: check
    command: [python3, -m, unittest]
    bids: {CodeCommit: review}
EOF
}

# Sets MODEL_URL to a server of our own, unless the user has one.
serve_model() {
    [ -z "${MODEL_URL:-}" ] || return 0
    venv=$here/../../.tools/local
    if ! cmp -s "$here/../local/requirements.txt" "$venv/installed"; then
        echo "Installing llama.cpp in .tools/local"
        python -m venv "$venv"
        "$venv/bin/pip" install --quiet --requirement "$here/../local/requirements.txt"
        cp "$here/../local/requirements.txt" "$venv/installed"
    fi
    echo "Loading ${MODEL:-SmolLM2-1.7B-Instruct, a download of 3.4 GB the first time}."
    mkfifo "$scratch/url"
    "$venv/bin/python" "$here/../local/serve.py" ${MODEL:+"$MODEL"} >"$scratch/url" &
    server=$!
    read -r MODEL_URL <"$scratch/url" || exit 1 # it has said why
    MODEL=local
}

[ "${AGENT:-}" != local ] || serve_model
mkdir "$scratch/project" && cd "$scratch/project"
cp "$here"/project/*.py .
echo __pycache__/ >.gitignore
git init --quiet
goal="Fix median for an even count of numbers"
if [ "${AGENT:-}" = local ]; then
    # Told only of the even case, so small a model tends to break the odd one.
    goal="Fix median: if the count is even, return the mean of the two middle numbers, else the middle one"
    host=${MODEL_URL#*://}
    team "$here/../local/agent" "command: [python3, /app/agent.py, stats.py]" \
        "environment: {MODEL_URL: '$MODEL_URL', MODEL: '${MODEL:-local}'}" "network: ['${host%%/*}']"
elif [ -n "${AGENT:-}" ]; then
    show holt init --agent "$AGENT"
    holt init --agent "$AGENT"
else
    echo "The coder is a shell script with two canned fixes, not a model. The tests are real."
    team "$here/coder" "command: [/app/run.sh]"
fi
git add --all
git -c user.name=Demo -c user.email=demo@example.invalid -c commit.gpgSign=false \
    commit --quiet --message "Add median"

show holt up
holt up >/dev/null
show "holt forage --wait \"$goal\""
branch=$(holt forage --wait "$goal" -f value -c branch)
show holt diff "${branch#holt/}"
holt diff "$branch"
show holt down
holt down >/dev/null
printf '\nThe branch %s is in %s\n' "$branch" "$scratch/project"
