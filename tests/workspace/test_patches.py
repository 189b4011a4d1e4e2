from holt.workspace.patches import readable_patch
from holt.workspace.repository import Workspace
from tests.support import HoltTest

PICTURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))


class ReadablePatch(HoltTest):
    def test_code_shows_whatever_git_takes_it_for_and_the_patch_still_applies(self):
        lines = "".join(f"line {n}\n" for n in range(30))
        old = self.project.commit({"auth.js": "no\n", "old name": lines, "plain": "a\n"})
        (self.root / "old name").unlink()
        for name, data in {
            "auth.js": b"// " + b"\0" * 500 + b"\nedited\n",
            "new [name]": lines.encode() + b"\0renamed\n",
            "padded.py": b"#" + PICTURE + b"\nadded\n",
            "plain": b"attributed\n",
            ".gitattributes": b"plain -diff\n",
            "logo.png": PICTURE,
        }.items():
            (self.root / name).write_bytes(data)
        new = self.project.commit({})
        git = Workspace(self.root)._git
        patch = readable_patch(git, old, new)
        for line in (b"+edited", b"+\0renamed", b"+added", b"+attributed", b"rename to new [name]"):
            self.assertIn(b"\n" + line + b"\n", patch)
        self.assertEqual(patch.count(b"Binary files"), 1)
        self.git("checkout", "-q", old)
        git("apply", "--index", stdin=readable_patch(git, old, new, binary=True))
        self.assertEqual(self.git("write-tree"), self.git("rev-parse", f"{new}^{{tree}}"))
