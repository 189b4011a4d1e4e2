"""The path of docs/getting-started.md, command by command, in its form that needs no key."""

import shlex

from tests.project.test_docs import ROOT, tokens
from tests.support import HoltTest


class GettingStarted(HoltTest):
    def test_it_ends_with_a_landed_change(self):
        self.project.commit({"README": "hello\n"})
        blocks = [it for it in tokens(ROOT / "docs/getting-started.md") if it.type == "code_block"]
        text = "".join(it.content for it in blocks).replace(" --agent claude", "")
        said = ""
        for line in text.replace(" && ", "\n").splitlines():
            program, *words = shlex.split(line)
            if program == "holt":
                said += self.holt(*words).stderr
            elif program != "export":
                self.git(*words)
        self.assertEqual(
            (self.root / "GOALS.md").read_text(),
            "- Make the parser accept trailing commas\n- Accept them in calls too\n",
        )
        self.assertEqual(said.count("landed"), 1, said)
