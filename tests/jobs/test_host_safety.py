"""An agent that turns its clone against the host gets nothing run there, and nothing read."""

import hashlib
import zlib
from pathlib import Path
from unittest import mock

from holt.errors import HoltError
from holt.workspace.store import identity_of
from tests.jobs.base import JobTest
from tests.support import HoltTest, check, emit, writer

NOTE = emit("Note")


def snapshot(root):
    skipped = (
        ".git/objects",
        ".git/refs/holt",
        ".git/refs/notes/holt",
        ".git/logs/refs/notes/holt",
        ".git/refs/heads/holt",
        ".git/logs/refs/heads/holt",
    )
    return {
        name: (path.read_bytes(), path.stat().st_mtime_ns)
        for path in root.rglob("*")
        if path.is_file() and not (name := str(path.relative_to(root))).startswith(skipped)
    }


class WholeWorkflow(HoltTest):
    def test_planted_settings_never_run_and_the_users_repository_is_untouched(self):
        marker = self.scratch / "ran-on-host"
        plant = f"""
            printf '#!/bin/sh\\ntouch {marker}\\n' > evil; chmod +x evil
            echo '* filter=evil diff=evil merge=evil' > .gitattributes
            git init -q nested; echo x > nested/x; git -C nested add x
            git -C nested -c user.name=a -c user.email=a@b commit -qm x
            git add -A 2>/dev/null; git commit -qm plant; result=$(git rev-parse HEAD)
            for dir in .git nested/.git; do
                mkdir -p $dir/hooks
                for hook in post-checkout pre-commit post-index-change reference-transaction; do
                    cp evil $dir/hooks/$hook
                done
                for key in core.fsmonitor filter.evil.clean filter.evil.smudge diff.evil.textconv \\
                        uploadpack.packObjectsHook core.alternateRefsCommand; do
                    git config -f $dir/config $key 'touch {marker}; cat'
                done
            done
            echo left > left; echo changed > nested/x"""
        coder = writer(plant, then=emit("CodeCommit", "$result"))
        self.up({"Coder": coder, "Tests": check("test -e evil")})
        before = snapshot(self.root)
        for _ in range(2):  # the second reuses the checkout
            self.assertEqual(self.show(self.forage(), "left"), "left")
        self.assertFalse(marker.exists())
        self.assertEqual(snapshot(self.root), before)
        self.git("fsck", "--strict")


class Harvest(JobTest):
    def test_a_forged_object_and_a_link_to_a_host_file_are_not_taken_in(self):
        body = b"blob 7\0secret\n"
        secret, forged = hashlib.sha1(body).hexdigest(), "ab" + "0" * 38
        (self.scratch / "object").write_bytes(zlib.compress(body))
        text = f"""
            real=$(echo real | git hash-object -w --stdin); cd .git/objects
            mkdir -p ab {secret[:2]}; cp $(echo $real | sed 's,..,&/,') ab/{forged[2:]}
            ln -s {self.scratch}/object {secret[:2]}/{secret[2:]}; mkfifo ab/{"1" * 38}"""
        self.succeed(writer(text, then=NOTE))
        store = self.runner().store
        self.assertEqual(
            [store.git.maybe("cat-file", "-e", it) for it in (secret, forged)], [None, None]
        )

    def test_work_survives_an_agent_that_wrecks_its_git_folder(self):
        for wreck in (
            "rm -rf .git",
            "rm -rf .git; ln -s /etc .git",
            "rm .git/HEAD; mkfifo .git/HEAD",
        ):
            with self.subTest(wreck):
                result = self.succeed(writer(f"echo x > x; {wreck}", then=NOTE))
                self.assertEqual(self.changed(result), ["x"])

    def test_work_comes_home_without_a_fetch_but_never_with_a_malformed_tree(self):
        store, fetches = self.runner().store, self.scratch / "trace"
        self.env["GIT_TRACE"] = str(fetches)
        for count in (1, 150):
            result = self.succeed(writer(f"for n in $(seq {count}); do echo $n > f$n; done"))
            with self.project.entered():
                fetches.write_text("")
                store.export_refs(*result.refs)
            self.assertNotIn("git fetch", fetches.read_text())
            self.assertEqual(self.git("show", f"{result.refs[0]}:f{count}"), str(count))
        tree = store.git("mktree", stdin=f"040000 tree {result.tree}\t.git\n".encode())
        store.keep("refs/holt/bad", store.commit(tree, [self.base], "bad", identity_of("A")))
        with self.project.entered(), self.assertRaises(HoltError):
            store.export_refs("refs/holt/bad")
        self.assertEqual(self.git("for-each-ref", "refs/holt/bad"), "")
        self.git("fsck", "--connectivity-only")

    def test_an_untouched_checkout_is_reused_and_any_touch_is_undone(self):
        self.approve(check("true"))
        checkout = self.runner().checkouts.at("job-0")
        touches = {
            "README": lambda path: path.write_text("HELLO\n"),
            "holt.yml": lambda path: path.chmod(0o755),
            ".git/refs/heads/planted": lambda path: path.write_text(self.base),
            ".git/info/exclude": Path.unlink,
        }

        def lay():
            checkout.lay(self.base)
            checkout.open_to_agent("/holt/objects", identity_of("Agent"), [])
            files = (
                path for path in checkout.tree.rglob("*") if path.is_file() and path.name != "index"
            )
            return {path: (path.stat().st_mode, path.read_bytes()) for path in files}

        pristine = lay()
        for name, touch in touches.items():
            self.eventually(lambda: lay() and checkout.laid().stamp)
            with mock.patch("subprocess.Popen", side_effect=AssertionError("ran git")):
                lay()
            touch(checkout.tree / name)
            self.assertEqual(lay(), pristine)

    def test_nothing_is_left_for_the_next_job(self):
        mess = (
            "echo x >> README; mkdir -p d/e; touch d/e/f a.log; git stash -q; git tag t; chmod 0 d"
        )
        self.approve(check(mess), {".gitignore": "*.log"})
        self.approve(
            check('test -z "$(git status --porcelain --ignored; git tag; git stash list)"')
        )
