"""Receipts made by `holt gate`, which needs no instance."""

import json
import subprocess

from tests.support import HoltTest

NOTES = ("notes", "--ref=holt")


class ReceiptTest(HoltTest):
    def receipt(self, commit):
        return json.loads(self.git(*NOTES, "show", commit))

    def replace_note(self, commit, receipt):
        self.git(*NOTES, "add", "--force", "--message", json.dumps(receipt), commit)

    def key(self, name, passphrase=""):
        """Sign with a new SSH key from now on. Return an allowed-signers file that lists it."""
        path = self.scratch / name
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", path], check=True
        )
        signers = path.with_suffix(".signers")
        signers.write_text(f"{name}@example.invalid {path.with_suffix('.pub').read_text()}")
        self.git("config", "gpg.format", "ssh")
        self.git("config", "user.signingKey", str(path))
        return signers

    def branch(self, name, files, start="main"):
        """Commit on a new branch, and stay there."""
        self.git("checkout", "--quiet", "-B", name, start)
        return self.project.commit(files)

    def verdicts(self, *args, status=0):
        done = self.holt("gate", *args, "-f", "json", status=status)
        self.said = done.stderr
        return {it["gate"]: it["verdict"] for it in json.loads(done.stdout)}
