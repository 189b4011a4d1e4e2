"""Whatever one job does to a checkout, its work is harvested and the next job sees none of it."""

import os
import random
import stat
import subprocess

from holt.workspace.checkout import CheckoutPool
from holt.workspace.harvesting import harvest
from holt.workspace.repository import Workspace
from holt.workspace.store import Store, identity_of
from tests.support import HoltTest

ROUNDS = int(os.environ.get("CHECKOUT_ROUNDS", "40"))
PATHS = ["a", "b", "d", "d/x", "d/e", "d/e/y", "new", "new/z", "out.log", "link", "crlf.txt", "sub"]
COMMIT = "git -c user.name=a -c user.email=a@b.invalid commit -qm x"
OPERATIONS = [
    "echo {n} > {p}",
    "mkdir -p {p}; echo {n} > {p}/file",
    "rm -rf {p}",
    "rm -rf {p}; mkdir -p {p}",
    "rm -rf {p}; ln -s {q} {p}",
    "rm -rf {p}; mkfifo {p}",
    "mv {p} {q}",
    "mv {p} .was; mv {q} {p}; mv .was {q}",
    "rm -f {q}; ln {p} {q}",
    "chmod 700 {p}",
    "chmod 500 {p}",
    "chmod 666 {p}",
    "chmod 0 {p}",
    "test -f a && cp -p a .was && echo Z > a && touch -r .was a; rm -f .was",
    "echo '*' > .gitignore",
    "echo '* text eol=crlf' > .gitattributes",
    "mkdir -p {p}; cd {p} && git init -q && echo {n} > in && git add in && " + COMMIT,
    "git add -A",
    "git add -f {p}",
    "git add -Af; " + COMMIT,
    "git add -Af; " + COMMIT,
    "git rm -rq --cached {p}",
    "git stash -qu",
    "git switch -qc side{n}",
    "git checkout -q --detach HEAD~",
    "git reset -q --hard HEAD~",
    "git tag t{n}",
    "git sparse-checkout set d",
    "git update-index --skip-worktree a",
    "git worktree add -q {p}",
    "git repack -qad",
    "rm -rf .git",
]


def contents(tree):
    found = {}
    for folder, folders, files in os.walk(tree):
        folders[:] = [name for name in folders if f"{folder}/{name}" != f"{tree}/.git"]
        for path in (os.path.join(folder, name) for name in [*folders, *files]):
            status = os.lstat(path)
            data = os.readlink(path) if stat.S_ISLNK(status.st_mode) else None
            if stat.S_ISREG(status.st_mode):
                with open(path, "rb") as file:
                    data = file.read(), status.st_nlink
            found[os.path.relpath(path, tree)] = oct(status.st_mode), data
    return found


class Reuse(HoltTest):
    def setUp(self):
        super().setUp()
        self.enterContext(self.project.entered())
        files = {"a": "A\n", "b": "#!/bin/sh\n", "d/x": "x\n", "d/e/y": "y\n", "crlf.txt": "1\r\n"}
        (self.root / "link").symlink_to("a")
        first = self.project.commit({**files, ".gitignore": "*.log\n"})
        self.git("update-index", "--add", "--cacheinfo", f"160000,{first},sub")
        self.git("commit", "-qm", "A submodule that was never fetched")
        self.base = self.git("rev-parse", "HEAD")
        self.store = Store(self.scratch / "store.git", Workspace(self.root))
        self.store.import_commit(self.base)
        self.pool = CheckoutPool(self.scratch / "checkouts", self.store)

    def laid(self, name, commit):
        (checkout := self.pool.at(name)).folder.mkdir(exist_ok=True)
        checkout.lay(commit)
        checkout.open_to_agent(str(self.store.path / "objects"), identity_of("Agent"), [])
        return checkout

    def test_folders_that_changed_places_are_put_back(self):
        self.store.import_commit(start := self.project.commit({"p/same": "P", "q/same": "Q"}))
        tree = self.laid("reused", start).tree
        before = contents(self.laid("reused", start).tree)
        subprocess.run("mv p was; mv q p; mv was q", shell=True, cwd=tree, check=True)
        self.assertEqual(contents(self.laid("reused", start).tree), before)

    def test_a_damaged_index_is_made_anew(self):
        checkout = self.laid("reused", self.base)
        before = contents(checkout.tree)
        (checkout.tree / "a").unlink()
        os.truncate(checkout.folder / "index", 100)
        self.assertEqual(contents(self.laid("reused", self.base).tree), before)

    def test_after_any_operations_the_next_tree_is_exactly_its_commit(self):
        commits = [self.base]
        fresh = {self.base: contents(self.laid("fresh", self.base).tree)}
        for seed in range(ROUNDS):
            chance = random.Random(seed)
            start = chance.choice([self.base, chance.choice(commits)])
            if start not in fresh:
                fresh[start] = contents(self.laid(f"fresh-{seed}", start).tree)
            checkout = self.laid("reused", start)
            self.assertEqual(contents(checkout.tree), fresh[start], f"after seed {seed - 1}")
            steps = [
                it.format(n=chance.randrange(99), p=chance.choice(PATHS), q=chance.choice(PATHS))
                for it in chance.choices(OPERATIONS, k=chance.randrange(1, 9))
            ]
            # Writing to a pipe would wait for ever.
            script = "; ".join(f"timeout 0.5 sh -c {it!r}" for it in steps)
            env = {**self.env, "GIT_CEILING_DIRECTORIES": str(self.scratch)}
            subprocess.run(script, shell=True, cwd=checkout.tree, env=env, capture_output=True)
            if chance.random() < 0.7:  # else it was a gate, whose changes are thrown away
                with self.subTest(seed=seed, script=script):
                    commits.append(harvest(checkout, "Work", identity_of("Agent")).commit)
