#!/bin/sh
# Runs a command beside an empty PostgreSQL of its own, at $DATABASE_URL.
set -eu
PATH="$(pg_config --bindir):$PATH"  # Debian keeps the server's programs off PATH
PGDATA=$(mktemp -d)
export PGDATA
initdb --username postgres --auth trust --no-sync >/dev/null
pg_ctl start --wait --silent --log "$PGDATA/log" -o "-k $PGDATA -c fsync=off" ||
    { cat "$PGDATA/log"; exit 1; }
trap 'pg_ctl stop --silent --mode immediate' EXIT
DATABASE_URL=postgresql://postgres@127.0.0.1/postgres "$@"
