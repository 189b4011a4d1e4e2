"""`land` and `forage --land`, on a real instance whose main moves."""

import json
import os
import signal

from holt.blackboard.state import JobKind
from tests.support import HoltTest, check, emit, writer

# The goal is the shell that the writer runs, and what follows `#rework:` is run on feedback.
GOAL = """python3 -c 'import json,sys; r=json.load(sys.stdin); print(next(a["payload"] for a in [r["target_artefact"], *r["context_chain"]] if a["type"] == "GoalDefined"))'"""
OBEDIENT = writer(
    f"""goal=$(printf %s "$input" | {GOAL})
    case $input in *'"structural_type":"Review"'*) goal=${{goal#*#rework:}};; esac
    eval "$goal" >&2""",
    then="git add -A; git commit -qm work --allow-empty; "
    + emit("CodeCommit", "$(git rev-parse HEAD)"),
    max_concurrent=4,
)
FILES = {"lib.sh": "greet() { echo hi; }\n", "use-1.sh": "greet\n", "words": "one\n"}
TESTS = check(". ./lib.sh; for f in use-*.sh; do . ./$f; done", max_concurrent=4)


class LandTest(HoltTest):
    def begin(self, agents=None, **top):
        self.up({"Coder": OBEDIENT, "Tests": TESTS, **(agents or {})}, FILES, **top)

    def result(self, goal):
        return self.forage(goal)["workflow_id"]

    def land(self, *args, status=0):
        return self.json("land", *args, status=status)

    def jobs(self, workflow_id, agent):
        return [it for it in self.json("status", workflow_id)["jobs"] if it["agent"] == agent]

    def assert_all_gated(self, since, branch="main"):
        self.holt("verify", f"{since}..{branch}", "--require", "Tests")


class Landing(LandTest):
    def test_a_result_on_the_tip_lands_as_it_is(self):
        self.begin()
        result = self.forage("echo a >a")
        self.assertEqual(
            self.land("last"),
            [
                {
                    "workflow_id": result["workflow_id"],
                    "status": "landed",
                    "commit": result["commit"],
                    "reason": "",
                }
            ],
        )
        self.assertEqual(self.git("rev-parse", "main"), result["commit"])
        self.assertEqual((self.root / "a").read_text(), "a\n")
        self.assertEqual(self.git("status", "--porcelain"), "")
        self.assertEqual(len(self.jobs("last", "Tests")), 1)
        self.assertEqual(self.json("status", "last")["phase"], "landed")
        self.assertEqual(self.land("last")[0]["commit"], result["commit"])
        self.assertEqual(self.land("--all"), [])

    def test_two_goals_that_break_each_other_never_reach_main_broken(self):
        self.begin()
        self.result("sed -i s/greet/hello/ lib.sh use-1.sh")
        second = self.result("echo greet >use-2.sh #rework: echo hello >use-2.sh")
        self.assertEqual([it["status"] for it in self.land("--all")], ["landed", "landed"])
        self.assertEqual((self.root / "use-2.sh").read_text(), "hello\n")
        self.assertEqual(self.git("rev-list", "--count", f"{self.base}..main"), "2")
        self.assert_all_gated(self.base)
        feedback = "\n".join(it["payload"] for it in self.artefacts(structural_type="Review"))
        self.assertRegex(feedback, r"What has landed since you began.*\n- \w+ sed -i")
        self.assertEqual(self.holt("diff", second, "--stat").stdout.split()[0], "use-2.sh")

    def test_a_conflict_goes_to_the_writer_who_must_remove_the_markers(self):
        self.begin()
        mend = "grep -q '^<<<<<<<' words; case $input in *st[i]ll?has?conflict?markers*) echo both >words;; *) echo x >x;; esac"
        self.result(f"echo mine >words #rework: {mend}")
        moved = self.project.commit({"words": "theirs\n"})
        self.assertEqual(self.land("last")[0]["status"], "landed")
        self.assertEqual((self.root / "words").read_text(), "both\n")
        self.assertEqual(len(self.jobs("last", "Coder")), 3)
        self.assert_all_gated(moved)

    def test_conflicts_that_leave_no_markers_are_explained(self):
        self.begin()
        mend = 'case $input in *moved?as[i]de*) mv x~* notes;; *) echo "$input" >told;; esac'
        self.result(f"echo two >>words; echo mine >x #rework: {mend}")
        self.git("rm", "-q", "words")
        self.project.commit({"x/y": "a folder now\n"})
        self.land("last")
        self.assertEqual(self.git("show", "main:notes"), "mine")
        told = self.git("show", "main:told")
        self.assertIn("words deleted in the branch and modified in your change", told)

    def test_the_users_commits_on_a_results_branch_are_left_out_with_a_warning(self):
        self.begin()
        for command in ("land", "apply"):
            branch = self.forage(f"echo a >{command}")["branch"]
            self.git("switch", "-q", branch)
            mine = self.project.commit({"mine": "1"})
            self.git("switch", "-q", "main")
            self.assertIn(f"{branch} has commits of yours", self.holt(command, "last").stderr)
            self.assertEqual(self.git("ls-files", "mine", command), command)
            self.assertEqual(self.git("rev-parse", branch), mine)

    def test_a_writer_cannot_dodge_a_conflict_by_going_back_to_its_old_base(self):
        self.begin(orchestrator={"max_review_iterations": 2})
        self.result(f"echo mine >words #rework: git reset --hard {self.base}; date +%N >words")
        moved = self.project.commit({"words": "theirs\n", "landed-meanwhile": "x\n"})
        self.assertEqual(self.land("last", status=1)[0]["status"], "failed")
        self.assertIn("would undo changes to: landed-meanwhile", self.holt("status", "last").stdout)
        self.assertEqual(self.git("rev-parse", "main"), moved)

    def test_one_that_cannot_land_holds_nobody_up(self):
        self.begin(orchestrator={"max_review_iterations": 1})
        ids = [self.result(f"echo {name} >words #rework: date +%N >>x") for name in "ab"]
        ids.append(self.result("echo c >c"))
        landed = self.land(*ids, status=1)
        self.assertEqual([it["status"] for it in landed], ["landed", "failed", "landed"])
        self.assertIn("conflict markers", self.holt("status", ids[1]).stdout)
        self.assertEqual(self.git("ls-files", "c", "x"), "c")
        self.assert_all_gated(self.base)

    def test_people_and_models_are_not_asked_again_about_the_same_change(self):
        self.begin({"Lead": {"driver": "human", "bids": {"CodeCommit": "review"}}})
        self.forage("echo a >a", state="waiting")
        self.holt("approve", "last")
        seen = self.git("rev-parse", self.json("wait", "last")["commit"] + "^{tree}")
        self.project.commit({"other": "x\n"})
        self.land("last")
        receipt = json.loads(self.git("notes", "--ref=holt", "show", "main"))["predicate"]
        self.assertEqual(receipt["tree"], self.git("rev-parse", "main^{tree}"))
        self.assertEqual([it["tree"] for it in receipt["approvals"]], [seen])
        self.assertEqual(len(self.jobs("last", "Tests")), 2)

    def test_a_branch_that_moves_under_the_gate_is_tried_again(self):
        wait, release, mounts = self.gate()
        self.begin({"Slow": check(f"[ ! -e first ] || {{ echo waiting; {wait}; }}")}, mounts=mounts)
        self.result("echo a >a")
        self.project.commit({"first": "1\n"})
        landing = self.spawn("land", "last")
        self.await_log("waiting")
        moved = self.project.commit({"second": "2\n"})
        release()
        self.assertEqual(landing.wait(), 0, landing.stderr.read())
        self.assertEqual(self.git("rev-parse", "main^"), moved)
        self.assert_all_gated(moved)

    def test_a_result_that_was_merged_by_hand_does_not_land_twice(self):
        self.begin()
        self.result("echo two >>words")
        self.holt("apply", "last")
        self.assertEqual(self.json("status")[0]["phase"], "landed")
        head = self.project.commit({"words": "other\n"})
        self.assertEqual(self.land("last")[0]["commit"], head)
        self.assertEqual(self.git("rev-parse", "main"), head)

    def test_of_a_revision_only_what_is_new_since_the_applied_result_lands(self):
        self.begin()
        for name, flag in (("a", "--no-ff"), ("b", "--squash")):
            done = self.forage(f"echo 1 | tee gone >{name} #rework: rm gone; echo 2 >{name}")
            self.git("merge", "--no-commit", flag, done["branch"])
            merged = self.project.commit({})
            self.holt("revise", "last", "again", "--wait")
            self.land("last")
            self.assertEqual(self.git("ls-files", "gone", name), name)
            self.assertEqual(self.git("show", f"main:{name}"), "2")
            self.assertEqual(len(self.jobs("last", "Coder")), 2)
            self.assert_all_gated(merged)

    def test_onto_takes_the_change_alone_to_another_branch(self):
        self.begin()
        self.git("branch", "release")
        head = self.project.commit({"unreleased": "x\n"})
        self.result("echo a >a")
        self.fails("there is no branch 'relase'", "land", "last", "--onto", "relase")
        self.land("last", "--onto", "release")
        self.assertEqual(self.git("diff", "--name-only", self.base, "release"), "a")
        self.assertEqual(self.git("rev-parse", "main"), head)

    def test_a_renamed_target_fails_once_and_can_be_named_anew(self):
        self.begin()
        self.result("touch a")
        self.git("branch", "--move", "trunk")
        self.assertIn("deleted or renamed", self.land("last", status=1)[0]["reason"])
        self.land("last", "--onto", "trunk")
        self.assertEqual(self.holt("status", "last").stdout.count("deleted or renamed"), 1)

    def test_what_has_no_result_is_refused_and_the_rest_lands(self):
        self.begin()
        broken = self.forage("exit 1", state="failed")["workflow_id"]
        landed = self.land(broken, self.result("echo a >a"), status=1)
        self.assertEqual([it["status"] for it in landed], ["failed", "landed"])
        self.assertIn("it has no result", landed[0]["reason"])
        self.fails("name workflows, or give --all", "land", status=2)


class CheckedOut(LandTest):
    def test_only_an_attached_command_moves_it(self):
        self.begin()
        self.json("forage", "--land", "echo a >a")
        self.assertIn("holt land", self.holt("wait", "last", status=3).stderr)
        self.assertEqual(self.json("status", "last")["phase"], "ready")
        self.assertEqual(self.git("rev-parse", "main"), self.base)
        self.forage("echo b >b", "--land")  # which has to land the one ahead of it
        self.assertEqual(self.git("diff", "--name-only", self.base), "a\nb")
        self.assertEqual(self.git("status", "--porcelain"), "")

    def test_an_alias_and_a_tag_of_the_same_name_do_not_hide_it(self):
        self.begin()
        self.git("symbolic-ref", "refs/heads/master", "refs/heads/main")
        self.git("tag", "main")
        for name, flags in (("a", ()), ("b", ("--onto", "master"))):
            self.land(self.result(f"echo {name} >{name}"), *flags)
            self.assertEqual((self.root / name).read_text(), f"{name}\n")

    def test_a_landed_commit_that_the_user_dropped_is_named_and_can_be_applied(self):
        self.begin()
        self.land(self.result("echo a >a"))
        self.assertNotIn("no longer", self.holt("land", "last").stderr)
        self.git("reset", "-q", "--hard", "HEAD~")
        self.assertIn("main no longer holds", self.holt("land", "last").stderr)
        self.holt("apply", "last")
        self.assertEqual((self.root / "a").read_text(), "a\n")

    def test_the_users_files_are_never_overwritten(self):
        self.begin()
        self.result("echo agent >words; echo agent >notes")
        (self.root / ".git/info/exclude").write_text("notes\n")
        for name in ("words", "notes"):
            self.project.write({name: "mine\n"})
            (waiting,) = self.land("last", status=3)
            self.assertEqual(waiting["status"], "waiting")
            self.assertIn(name, waiting["reason"])
            self.assertEqual((self.root / name).read_text(), "mine\n")
            self.git("stash", "--all")
        self.project.write({"use-1.sh": "unrelated\n"})
        self.land("last")
        self.assertEqual(self.git("status", "--porcelain"), "M use-1.sh")

    def test_a_commit_that_the_user_dropped_does_not_come_back(self):
        self.begin()
        self.json("forage", "--land", "--base", "HEAD", "echo a >a")
        self.holt("wait", "last", status=3)
        self.project.commit({"oops": "x\n"})
        self.holt("cancel", "last")
        self.holt("resume", "last", "--wait", status=3)
        self.git("reset", "--hard", self.base)
        self.land("last")
        self.assertEqual(self.git("diff", "--name-only", self.base), "a")

    def test_a_branch_that_is_being_rebased_waits(self):
        self.begin()
        self.result("echo a >a")
        self.git("-c", "sequence.editor=sed -i 1s/pick/edit/", "rebase", "-i", "--root")
        self.assertIn("being rebased", self.land("last", status=3)[0]["reason"])
        self.git("rebase", "--abort")
        self.land("last")


class Crashes(LandTest):
    def test_the_queue_outlives_its_processes(self):
        wait, release, mounts = self.gate()
        self.begin(
            {"Slow": check(f"[ ! -e moved ] || {{ echo waiting; {wait}; }}", max_concurrent=4)},
            mounts=mounts,
        )
        ids = [self.result(f"echo {name} >{name}") for name in "abc"]
        moved = self.project.commit({"moved": "1\n"})
        self.git("switch", "--quiet", "--detach")
        landing = self.spawn("land", "--all")
        board = self.board()
        self.eventually(
            lambda: all(board._state(it).pending(JobKind.REVIEW) for it in ids),
            "three gates at once",
        )
        for service in ("orchestrator", "pups"):
            os.kill(self.pid(service), signal.SIGKILL)
        release()
        self.assertEqual(landing.wait(), 0, landing.stderr.read())
        self.assertEqual(
            self.git("log", "--format=%s", f"{moved}..main").split("\n"),
            [f"echo {it} >{it}" for it in "cba"],
        )
        self.assert_all_gated(moved)
