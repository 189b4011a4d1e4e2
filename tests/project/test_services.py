"""The example gates that start a server of their own."""

import glob
import unittest
from pathlib import Path

from tests.support import HoltTest, check, writer

EXAMPLES = Path(__file__).parents[2] / "examples/services"


class OwnServer(HoltTest):
    def try_gate(self, script, query):
        """The gate passes only if the server answers `query` with what the file holds."""
        files = {script: (EXAMPLES / script).read_text(), "test.sh": f'test "$({query})" = "$(cat answer)"'}  # fmt: skip
        team = {
            "Coder": writer("case $input in *wrong*) echo 2 ;; *) echo 1 ;; esac > answer"),
            "Tests": check(f"./{script} sh test.sh"),
        }
        self.up(team, files, orchestrator={"max_review_iterations": 1})
        self.forage("right")
        self.assertNotEqual(
            self.holt("forage", "--wait", "--goal", "wrong", status=None).returncode, 0
        )
        reviews = [it["payload"] for it in self.artefacts(structural_type="Review")]
        self.assertIn("exited with status 1", reviews[1])

    def test_redis_starts_empty_each_time(self):
        self.try_gate("with-redis.sh", 'redis-cli -u "$REDIS_URL" incr visits')

    @unittest.skipUnless(glob.glob("/usr/lib/postgresql/*/bin/initdb"), "needs PostgreSQL")
    def test_postgres(self):
        self.try_gate("with-postgres.sh", 'psql "$DATABASE_URL" -Atc "select 1"')
