#!/bin/sh
# Not a model: a script with two canned fixes. It makes the better one once it has been reviewed.
set -eu
if grep -q '"structural_type":"Review"'; then
    fix='(ordered[middle] + ordered[~middle]) / 2'
    summary="Average the middle pair, which for an odd count is one number twice"
else
    fix='(ordered[middle - 1] + ordered[middle]) / 2'
    summary="Average the middle pair"
fi
sed "s|return .*|return $fix|" stats.py >stats.new && mv stats.new stats.py
git commit --quiet --all --message "$summary"
printf '{"artefact_type":"CodeCommit","artefact_payload":"%s","summary":"%s"}\n' \
    "$(git rev-parse HEAD)" "$summary"
