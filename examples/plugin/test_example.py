"""Run with `python -m unittest`, once the package is installed."""

import unittest

from holt.testing import Project

TEAM = """\
version: "1.0"
agents:
  Coder:
    command: [./coder.sh]
    bids: {GoalDefined: exclusive}
    workspace: {mode: rw}
  NoTodos:
    driver: forbid
    words: [TODO]
    bids: {CodeCommit: review}
"""
# Its first version has a TODO, and its second does not.
CODER = """\
#!/bin/sh -e
if [ -e notes.txt ]; then echo finished; else echo TODO; fi > /tmp/notes.txt
cp /tmp/notes.txt notes.txt
git add notes.txt
git commit --quiet --message notes
printf '{"artefact_type":"CodeCommit","artefact_payload":"%s","summary":"notes"}' \\
    "$(git rev-parse HEAD)"
"""


class Example(unittest.TestCase):
    def test_the_gate_sends_a_todo_back_and_the_scoreboard_counts_it(self):
        project = self.enterContext(Project())
        board = project.up({"holt.yml": TEAM, "coder.sh": CODER})

        result = project.json("forage", "--wait", "--goal", "Write the notes")

        self.assertEqual(project.git("show", f"{result['branch']}:notes.txt"), "finished")
        reviews = [it.payload for it in board.artefacts() if it.type == "Review"]
        self.assertEqual(reviews, ["remove TODO\n\n+TODO", "{}"])
        expected = [{"gate": "NoTodos", "approved": 1, "rejected": 1}]
        self.assertEqual(project.json("scoreboard"), expected)
