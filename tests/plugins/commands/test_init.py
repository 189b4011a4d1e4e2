import os

from tests.support import HoltTest


class Init(HoltTest):
    def test_it_refuses_to_replace_a_team_unless_forced(self):
        self.project.write({"holt.yml": "mine", "agents/mine/run.sh": "mine"})
        said = self.fails("holt.yml already exists", "init", "--agent", "claude")
        self.assertIn("the same command with --force", said)
        self.assertEqual((self.root / "holt.yml").read_text(), "mine")
        self.holt("init", "--force")
        self.assertIn("Example", (self.root / "holt.yml").read_text())
        self.assertEqual((self.root / "agents/mine/run.sh").read_text(), "mine")

    def test_neither_its_file_nor_an_error_in_it_cites_a_page_that_is_not_installed(self):
        for flags in ((), ("--agent", "claude", "--sandbox", "none")):
            self.holt("init", "--force", *flags)
            self.assertNotIn("docs/", (self.root / "holt.yml").read_text())
        self.project.write({"holt.yml": "version: 7"})
        self.assertNotIn("docs/", self.fails("invalid holt.yml", "up"))

    def test_the_example_lands_in_a_repository_with_no_commit(self):
        self.holt("init")
        self.holt("up")
        said = self.holt("forage", "--wait", "--land", "hello").stderr
        self.assertRegex(said, r"put on top of \w+\n")
        self.assertEqual((self.root / "GOALS.md").read_text(), "- hello\n")

    def test_replacing_a_committed_team_says_to_commit(self):
        self.assertNotIn("git commit", self.holt("init").stderr)
        self.project.commit()
        said = self.holt("init", "--force", "--agent", "claude").stderr
        self.assertRegex(said, "  holt doctor .*\n  git commit holt.yml\n  holt up")

    def test_a_real_team_takes_the_example_away_unless_it_was_edited(self):
        real_team = ("init", "--force", "--agent", "claude", "--sandbox", "none")
        script = self.json("init")[1]["path"]
        self.assertIn({"path": script, "action": "removed"}, self.json(*real_team))
        self.assertFalse((self.root / "agents").exists())
        self.holt("init", "--force")
        self.project.write({script: "edited"})
        self.holt(*real_team)
        self.assertEqual((self.root / script).read_text(), "edited")

    def test_force_replaces_its_own_example_but_nobody_elses(self):
        self.project.write({"agents/example-agent/run.sh": "mine"})
        paths = [row["path"] for row in self.json("init")]
        self.assertEqual(paths, ["holt.yml", "agents/holt-example/run.sh"])
        self.project.write({paths[1]: "edited"})
        self.assertEqual({row["action"] for row in self.json("init", "--force")}, {"replaced"})
        self.assertEqual((self.root / "agents/example-agent/run.sh").read_text(), "mine")
        self.assertNotEqual((self.root / paths[1]).read_text(), "edited")

    def test_without_bubblewrap_it_says_so_and_the_team_still_works(self):
        self.project.write({"../bin/bwrap": "#!/bin/sh\necho 'no user namespaces' >&2; exit 1"})
        self.env["PATH"] = f"{self.scratch}/bin{os.pathsep}{self.env['PATH']}"
        self.assertIn("no user namespaces", self.holt("init").stderr)
        self.holt("up")
        self.assertEqual(self.show(self.forage("hi"), "GOALS.md"), "- hi")
