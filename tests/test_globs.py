import random
import subprocess
import tempfile
import unittest
from pathlib import Path

from holt.globs import escape, matching

PATHS = ["a/b/c", "a/b/d", "a/d", "ab/c/d", "ad", "c", "b/c/a", "b/a/d", "#x", "x ", "x", "[a]", "a b"]  # fmt: skip
PIECES = ["a", "b", "c", "d", "x", "*", "**", "***", "?", "[a-c]", "a*", "*d", "#x", "\\#x", "x\\ "]


class Matching(unittest.TestCase):
    def test_it_agrees_with_git(self):
        chance = random.Random(1)
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        subprocess.run(["git", "init", "-q", root], check=True)
        patterns = ["x ", "#x", "***/c"]
        for _ in range(400):
            middle = "/".join(chance.choices(PIECES, k=chance.randint(1, 3)))
            patterns.append(
                chance.choice(["", "", "/"]) + middle + chance.choice(["", "", "/", " "])
            )
        for number, pattern in enumerate(patterns):
            (root / str(number)).mkdir()
            (root / str(number) / ".gitignore").write_text(pattern + "\n")
        asked = "".join(f"{n}/{path}\0" for n in range(len(patterns)) for path in PATHS)
        command = ["git", "-c", "core.excludesFile=", "check-ignore", "-z", "--stdin"]
        done = subprocess.run(command, cwd=root, input=asked, capture_output=True, text=True)
        ignored = set(done.stdout.split("\0"))
        for number, pattern in enumerate(patterns):
            expected = [path for path in PATHS if f"{number}/{path}" in ignored]
            self.assertEqual(matching(PATHS, [pattern]), expected, repr(pattern))

    def test_stars_right_after_plain_text_cross_folders(self):
        self.assertEqual(matching(PATHS, ["a**/d"]), ["a/b/d", "a/d", "ab/c/d", "ad"])

    def test_an_exception_holds_inside_a_named_folder(self):
        self.assertEqual(matching(PATHS, ["./a/", "!d"]), ["a/b/c"])

    def test_an_escaped_path_names_only_itself(self):
        for path in PATHS:
            self.assertEqual(matching(PATHS, [f"/{escape(path)}"]), [path])
