#!/bin/sh
# A whole workflow on a scratch repository with a real bug. Run it through `make demo`.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d "${TMPDIR:-/tmp}/holt-demo.XXXXXX")
export HOLT_HOME="$scratch/state"
trap 'holt destroy --quiet --yes --name default-1 >/dev/null 2>&1 || true' EXIT

show() { printf '\n$ %s\n' "$*" >&2; }

scripted_team() {
    sandbox=bwrap
    why=$(python -c 'from holt_plugins.sandboxes.bwrap import why_unusable; print(why_unusable())')
    if [ -n "$why" ]; then
        echo "Bubblewrap cannot run here ($why), so this demo uses sandbox: none."
        sandbox=none
    fi
    echo "The coder is a shell script with two canned fixes, not a model. The tests are real."
    mkdir agents && cp -R "$here/coder" agents/
    cat >holt.yml <<EOF
version: "1.0"
sandbox: $sandbox
mounts: ["$(python -c 'import sys; print(sys.base_prefix)')"]
agents:
  Coder:
    build: {context: agents/coder}
    command: [/app/run.sh]
    bids: {GoalDefined: exclusive}
    workspace: {mode: rw}
  Tests:
    driver: check
    command: [python3, -m, unittest]
    bids: {CodeCommit: review}
EOF
}

mkdir "$scratch/project" && cd "$scratch/project"
cp "$here"/project/*.py .
echo __pycache__/ >.gitignore
git init --quiet
if [ -n "${AGENT:-}" ]; then
    show holt init --agent "$AGENT"
    holt init --agent "$AGENT"
else
    scripted_team
fi
git add --all
git -c user.name=Demo -c user.email=demo@example.invalid -c commit.gpgSign=false \
    commit --quiet --message "Add median"

show holt up
holt up >/dev/null
goal="Fix median for an even count of numbers"
show "holt forage --wait --goal \"$goal\""
branch=$(holt forage --wait --goal "$goal" -f value -c branch)
show holt diff "${branch#holt/}"
holt diff "$branch"
show holt down
holt down >/dev/null
printf '\nThe branch %s is in %s\n' "$branch" "$scratch/project"
