#!/bin/sh
# An agent reads one line of JSON, works in the current folder, and prints one JSON object.
# Anything else that it has to say goes to stderr, which `holt logs Example` shows.
set -eu

# The first payload on the line is that of the artefact to work on: here, the goal.
# If work was sent back, the last Review on the line says why, and that is noted instead.
goal=$(head -c 4096 | awk '{
    while (at = index($0, "\"structural_type\":\"Review\"")) $0 = substr($0, at + 1)
    text = substr($0, index($0, "\"payload\":\"") + 11)
    end = index(text, "\",\"source_artefacts\":")
    print end ? substr(text, 1, end - 1) : text
}')

printf -- '- %s\n' "$goal" >> GOALS.md
git add GOALS.md
git commit --quiet --message "Note the goal"
echo "noted the goal in GOALS.md" >&2

printf '{"artefact_type":"CodeCommit","artefact_payload":"%s","summary":"Noted the goal"}\n' \
    "$(git rev-parse HEAD)"
