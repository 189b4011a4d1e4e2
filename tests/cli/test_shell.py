import json
import os
import sysconfig

from holt.api import Artefact
from tests.cli.terminal import TEAM_OF_ONE, TerminalTest

PROMPT = "holt (default-1)> "


class Typed(TerminalTest):
    def shell(self, prompt=PROMPT):
        self.child = self.terminal()
        self.child.expect_exact(prompt)

    def enter(self, keys, prompt=PROMPT):
        self.child.sendline(keys)
        self.child.expect_exact(prompt)
        return self.child.before

    def test_it_mentions_news_before_the_next_prompt_and_runs_sh(self):
        self.up(TEAM_OF_ONE)
        self.shell()
        self.forage("nobody \x1b[2Jwants this", state="unclaimed")
        screen = self.enter("!echo $((6 * 7)) | cat")
        self.assertRegex(screen, r"42\s+• \w{8} \(nobody .*wants this\) unclaimed: no agent bid")
        self.assertNotIn("\x1b[2J", screen)
        self.assertNotIn("unclaimed", self.enter(""))

    def test_errors_and_interrupts_return_to_the_prompt(self):
        self.up(TEAM_OF_ONE)
        self.shell()
        self.assertIn("holt status", self.enter("stauts"))
        self.assertIn("did you mean '--limit'", self.enter("status --limt=1"))
        self.assertIn("no closing quotation", self.enter("forage --goal it's"))
        self.assertIn("not found", self.enter("hoard ffff"))
        self.assertIn("examples:", self.enter("unearth --help"))
        self.assertIn("holt 0.", self.enter("--version"))
        self.child.send("half a line")
        self.child.expect_exact("half a line")
        self.child.sendintr()
        self.child.expect_exact(PROMPT)
        self.child.sendline("watch")
        self.child.expect_exact("Watching")
        self.start("seen live")
        self.child.expect_exact("seen live")
        self.child.sendintr()
        self.child.expect_exact(PROMPT)
        self.assertIn("seen live", self.enter("holt hoard"))
        self.enter("nonsense")
        self.child.sendline("quit")
        self.assertNotIn("Traceback", self.finish(self.child))

    def test_one_connection_is_reused_and_is_never_stale(self):
        self.up(TEAM_OF_ONE)
        redis = self.board()._redis
        others = {it["id"] for it in redis.client_list()}
        self.shell()

        def connections():
            return {
                it["id"]
                for it in redis.client_list()
                if it["id"] not in others and "b" not in it["flags"] and it["cmd"] == "xread"
            }

        self.enter("hoard")
        first = connections()
        self.enter("hoard")
        self.assertEqual((len(first), connections()), (1, first))
        stopped = "holt (default-1, stopped)> "
        self.enter("down", stopped)
        self.assertIn("is not running", self.enter("hoard", stopped))
        self.team({"Renamed": TEAM_OF_ONE["Idle"]})
        self.assertIn("Renamed", self.enter("up"))
        head = self.project.commit({"new": "file"})
        self.assertIn("Goal artefact created", self.enter("forage --goal 'fix #1 > 2'"))
        (workflow,) = self.board().workflows()
        self.assertEqual((workflow.base, workflow.title), (head, "fix #1 > 2"))
        self.enter("destroy --yes", "holt> ")

    def test_history_outlasts_the_shell(self):
        self.shell("holt> ")
        self.enter("help unearth", "holt> ")
        self.child.sendeof()
        self.finish(self.child)
        self.shell("holt> ")
        self.assertIn("byte for byte", self.enter("\x1b[A", "holt> "))
        self.assertEqual((self.scratch / "state/history").stat().st_mode & 0o077, 0)

    def test_tab_completes_in_the_shell_and_in_bash(self):
        self.up(TEAM_OF_ONE)
        goal = self.start("the goal")
        note = Artefact(type="Note", payload="the note", source_artefacts=[goal])
        self.board().post(note)
        cases = {
            "stat\t--li\t1 -f val\t": "the goal",
            "hoard --na\tdef\t--format=js\t": '"payload": "the note"',
            f"unea\t{note.id[:5]}\t": "the note",
            "help unea\t": "byte for byte",
        }
        self.shell()
        for keys, expected in cases.items():
            self.assertIn(expected, self.enter(keys))
        self.assertIn(f"unearth {note.id[:8]} ", self.child.logfile_read.getvalue())
        self.assertIn("Idle has no log", self.enter("logs I\t"))

        path = sysconfig.get_path("scripts") + os.pathsep + self.env["PATH"]
        bash = ["bash", "--norc", "--noprofile"]
        self.child = self.terminal(program=bash, PS1="bash> ", PATH=path, HISTFILE="/dev/null")
        self.child.expect_exact("bash> ")
        self.enter('eval "$(holt complete)"', "bash> ")
        for keys, expected in list(cases.items())[1:3]:  # each Tab there starts a process
            self.assertIn(expected, self.enter(f"holt {keys}", "bash> "))
        self.assertIn(f"unearth {note.id[:8]} ", self.child.logfile_read.getvalue())


class Piped(TerminalTest):
    def test_stdout_holds_only_data_and_an_error_stops_nothing(self):
        script = b"\xef\xbb\xbf# a comment\r\n\r\nnonsense\r\n-q list -f json\r\nlist --bad\r\n"
        done = self.holt(stdin=script, status=2)
        self.assertEqual(json.loads(done.stdout), [])
        self.assertIn("'nonsense' is not a holt command", done.stderr)
        self.assertNotIn("no instances", done.stderr)

    def test_quit_exits_0_and_flags_last_for_one_line(self):
        done = self.holt(stdin=b"-q list\nlist\nnonsense \xff\nquit\nlist\n")
        self.assertEqual(done.stderr.count("There are no instances"), 1)
