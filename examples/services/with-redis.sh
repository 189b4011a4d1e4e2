#!/bin/sh
# Runs a command beside an empty Redis of its own, at $REDIS_URL.
set -eu
folder=$(mktemp -d)
redis-server --bind 127.0.0.1 --port 6379 --save '' --dir "$folder" >"$folder/log" &
server=$!
trap 'kill $server' EXIT
until grep -q 'Ready to accept' "$folder/log"; do
    kill -0 $server || { cat "$folder/log"; exit 1; }
    sleep 0.1
done
REDIS_URL=redis://127.0.0.1:6379 "$@"
