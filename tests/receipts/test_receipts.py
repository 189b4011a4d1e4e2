import hashlib
import json
import shutil
import subprocess
import unittest
from unittest import mock

from holt.api import Artefact
from holt.receipts.statement import chain_digest
from tests.receipts.base import NOTES, ReceiptTest
from tests.support import check, writer


class Unsigned(ReceiptTest):
    def test_it_names_what_happened_and_a_stranger_can_check_it(self):
        owner = {"driver": "human", "bids": {"CodeCommit": "review"}}
        self.up(
            {
                "Coder": writer("echo x >> x"),
                "Tests": check("test $(wc -l < x) = 2"),
                "Owner": owner,
            }
        )
        workflow_id = self.forage("the goal", state="waiting")["workflow_id"]
        self.holt("approve", workflow_id)
        result = self.json("wait", workflow_id)
        receipt, tree = (
            self.receipt(result["commit"]),
            self.git("rev-parse", result["commit"] + "^{tree}"),
        )
        claims = receipt["predicate"]
        self.assertEqual(
            receipt["subject"][0]["digest"], {"gitCommit": result["commit"], "gitTree": tree}
        )
        self.assertEqual(
            (claims["base"], claims["goal"]["sha256"]),
            (self.base, hashlib.sha256(b"the goal").hexdigest()),
        )
        self.assertEqual(
            [(it["name"], it["jobs"]) for it in claims["agents"]],
            [("Coder", 2), ("Tests", 2), ("Owner", 1)],
        )
        self.assertEqual(claims["gates"][0]["command"], ["sh", "-ec", "test $(wc -l < x) = 2"])
        self.assertEqual([it["by"] for it in claims["approvals"]], ["Test <test@example.invalid>"])
        self.assertEqual(
            claims["artefacts"]["chain"], chain_digest(Artefact(**it) for it in self.json("hoard"))
        )
        self.holt("destroy", "--yes")

        clone, branch = self.scratch / "clone", f"origin/{result['branch']}"
        self.git("clone", "--quiet", "--no-local", ".", str(clone))
        stderr = self.fails("no receipt", "verify", branch, cwd=clone)
        subprocess.run(
            stderr.splitlines()[-1].split(),
            cwd=clone,
            env=self.env,
            check=True,
            capture_output=True,
        )
        done = self.holt("verify", branch, "--require", "Tests", "-f", "json", cwd=clone)
        self.assertIn("whoever can push could have written both", done.stderr)
        fields = json.loads(done.stdout)
        self.assertEqual(
            (fields["status"], fields["gates"], fields["signature"]),
            ("verified", ["Tests", "Owner"], "unsigned"),
        )
        self.fails(
            "gate 'Lint' did not pass on this tree",
            "verify",
            branch,
            "--require",
            "Lint",
            cwd=clone,
        )
        self.fails(
            "the receipt is not signed", "verify", branch, "--allowed-signers", "README", cwd=clone
        )

        bare = self.scratch / "bare.git"  # with another remote, and a receipt of its own
        self.git("clone", "--quiet", "--bare", "--origin=theirs", ".", str(bare))
        self.git("-C", str(bare), "config", "user.name", "Stranger")
        self.git("-C", str(bare), "config", "user.email", "stranger@example.invalid")
        self.git("-C", str(bare), *NOTES, "add", "--message=mine", self.base)
        fetch = self.fails("no receipt", "verify", result["branch"], cwd=bare).splitlines()[-1]
        subprocess.run(fetch, shell=True, cwd=bare, env=self.env, check=True, capture_output=True)
        self.holt("verify", result["branch"], "--require", "Tests", cwd=bare)

    def test_each_kind_of_tampering_is_named(self):
        self.up({"Coder": writer("echo x > x")})
        commit = self.forage()["commit"]
        self.assertEqual(self.json("verify", commit)["status"], "ungated")
        self.fails("'--all' is not a commit", "verify", "--", "--all")
        self.git("checkout", "--quiet", "--detach", commit)

        self.project.commit({"x": "sneaked in"})
        self.fails("the tree changed after", "verify", "HEAD")
        self.git(*NOTES, "copy", commit, "HEAD")
        self.fails("the receipt was moved", "verify", "HEAD")

        self.git("reset", "--quiet", "--soft", commit)
        self.git("commit", "--quiet", "--amend", "--no-edit")
        self.fails("the tree changed after", "verify", "HEAD")
        self.git(*NOTES, "copy", commit, "HEAD")
        self.fails("the tree changed after", "verify", "HEAD")

        receipt = self.receipt(commit)
        tree = receipt["predicate"]["tree"]
        receipt["predicate"]["gates"] = [{"name": "Tests", "verdict": "passed", "tree": tree}]
        for forged in (receipt, [], {**receipt, "subject": 7}):
            self.replace_note(commit, forged)
            self.fails("the receipt was altered", "verify", commit, "--require", "Tests")


class Signed(ReceiptTest):
    def test_the_signer_is_checked_and_the_signature_cannot_be_dropped(self):
        stranger, mine = self.key("stranger"), self.key("me")
        self.up({"Coder": writer("echo x > x"), "Tests": check("true")})
        commit = self.forage()["commit"]
        self.assertEqual(self.json("verify", commit)["signature"], "unchecked")
        fields = self.json("verify", commit, "--allowed-signers", mine)
        self.assertEqual((fields["signature"], fields["signer"]), ("trusted", "me@example.invalid"))
        self.fails(
            "the receipt's signer is not allowed", "verify", commit, "--allowed-signers", stranger
        )
        self.git("config", "gpg.ssh.revocationFile", str(mine.with_suffix(".pub")))
        self.fails(
            "the receipt's signer is not allowed", "verify", commit, "--allowed-signers", mine
        )
        receipt = self.receipt(commit)
        renamed = {**receipt, "subject": [{**receipt["subject"][0], "name": "other"}]}
        for forged in (renamed, {**receipt, "signature": ""}):
            self.replace_note(commit, forged)
            self.fails("the receipt was altered", "verify", commit)

    def test_a_locked_key_costs_the_signature_but_not_the_result(self):
        self.key("me", passphrase="not typed")
        self.env.pop("SSH_AUTH_SOCK", None)
        self.up({"Coder": writer("echo x > x")})
        self.git("config", "commit.gpgSign", "true")
        result = self.forage()
        self.assertIn("its commit is unsigned", result["reason"])
        self.assertIn("its receipt is unsigned", result["reason"])
        self.assertEqual(self.json("verify", result["branch"])["signature"], "unsigned")

    @unittest.skipUnless(shutil.which("gpg"), "gpg is not installed")
    def test_the_commit_is_signed_as_the_users_own_are(self):
        self.env["GNUPGHOME"] = str(home := self.scratch / "gpg")
        home.mkdir(mode=0o700)
        run = {"env": self.env, "capture_output": True, "check": True}
        self.addCleanup(subprocess.run, ["gpgconf", "--kill", "all"], **run)
        generate = ["gpg", "--batch", "--passphrase=", "--quick-generate-key"]
        subprocess.run([*generate, "Test <test@example.invalid>", "ed25519"], **run)
        self.up({"Coder": writer("echo x > x"), "Tests": check("true")})
        self.git("config", "commit.gpgSign", "true")
        for kind in ("PGP", "SSH"):
            if kind == "SSH":
                self.git("config", "gpg.ssh.allowedSignersFile", str(self.key("test")))
            commit = self.forage()["commit"]
            self.assertIn(f"BEGIN {kind} SIGNATURE", self.git("cat-file", "commit", commit))
            self.assertEqual(self.git("log", "-1", "--format=%G?", commit), "G")
            self.holt("verify", commit, "--require", "Tests")

    def test_a_key_is_judged_as_git_judges_it(self):
        signers = self.key("me")
        name, key = signers.read_text().split(" ", 1)
        self.team({"Tests": check("true")})
        self.branch("work", {"x": "x"})
        with mock.patch("holt.oneshot.gate_receipt.now_ms", lambda: 1_600_000_000_000):  # in 2020
            self.holt("gate")
        self.git("config", "gpg.ssh.allowedSignersFile", str(signers))
        signers.write_text(f'{name} valid-before="20210101" {key}')
        self.assertEqual(self.json("verify", "HEAD")["signature"], "trusted")
        signers.write_text(f'{name} valid-after="20210101" {key}')
        self.fails("the receipt's signer is not allowed", "verify", "HEAD")
        signers.write_text(f'{name} namespaces="git" {key}')
        self.assertEqual(self.json("verify", "HEAD")["signature"], "unchecked")
        said = self.fails("the receipt's signer", "verify", "HEAD", "--allowed-signers", signers)
        self.assertIn('namespaces="git,holt-receipt"', said)
        self.git("config", "gpg.ssh.revocationFile", str(signers.with_suffix(".pub")))
        self.fails("the receipt's signer is not allowed", "verify", "HEAD")
