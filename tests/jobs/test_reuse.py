"""Whatever one job does in its sandbox, the next finds its commit and the products as they were."""

import os
import random
import shlex

from tests.jobs.base import JobTest
from tests.support import check, emit, writer
from tests.workspace.test_checkout import OPERATIONS

ROUNDS = int(os.environ.get("CHECKOUT_ROUNDS", "6"))
FILES = {"a": "A\n", "d/x": "x\n", "d/e/y": "y\n", ".gitignore": "*.log\n"}
SETUP = "mkdir -p d/deps/lib small; seq 310 | (cd d/deps/lib; xargs touch); echo 1 > small/s"
PATHS = ["a", "d", "d/e", "d/deps", "d/deps/lib", "d/deps/lib/1", "d/deps/new", "small", "small/s"]
LIST = (
    "{ find . -path ./.git -prune -o -type f -printf '%p %m %s %n\\n' -o -printf '%p %y %m\\n';"
    " cat a small/s d/deps/lib/1; git status --short; git stash list; git branch; }"
)


class Reuse:
    def listing(self):
        gate = check(f"{LIST} | sed 's/^/found /'", sandbox=self.SANDBOX)
        self.approve(gate, start=self.base, setup=SETUP, rebuild=False)
        return {it for it in self.log.read_text().splitlines() if it.startswith("found ")}

    def test_after_any_operations(self):
        self.base = self.project.commit(FILES)
        fresh = self.listing()
        self.assertGreater(len(fresh), 310)
        for seed in range(ROUNDS):
            chance = random.Random(seed)
            steps = [
                it.format(n=chance.randrange(99), p=chance.choice(PATHS), q=chance.choice(PATHS))
                for it in chance.choices(OPERATIONS, k=chance.randrange(1, 9))
            ]
            script = "; ".join(f"timeout 1 sh -c {shlex.quote(it)} >&2 || :" for it in steps)
            agent = chance.choice([check(script), writer(script, then=emit("Note"))])
            ceiling = {"GIT_CEILING_DIRECTORIES": str(self.scratch)}  # for when .git is gone
            agent |= {"sandbox": self.SANDBOX, "environment": ceiling}
            self.succeed(agent, start=self.base, setup=SETUP, rebuild=False)
            self.assertEqual(self.listing() ^ fresh, set(), f"seed {seed}: {steps}")


class ByOverlay(Reuse, JobTest):
    SANDBOX = "bwrap"


class ByCopy(Reuse, JobTest):
    SANDBOX = "none"
