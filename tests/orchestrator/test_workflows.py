import json
import subprocess
from pathlib import Path

from holt.api import Artefact
from tests.support import APPROVE, REJECT, HoltTest, check, emit, script, writer

FIX_ON_REWORK = (
    """case $input in *'"structural_type":"Review"'*) echo good;; *) echo bad;; esac > x"""
)


class Workflows(HoltTest):
    def test_rejection_rework_and_one_commit_on_the_base(self):
        self.up({"Coder": writer(FIX_ON_REWORK), "Tests": check("cat x; grep -q good x")})
        watch = self.spawn("watch", "-o", "jsonl", "--exit-on-completion")
        watch.stderr.readline()
        result = self.forage("---\ntags: x\n---\nFix x\n\nIn detail.\n---\nNot for the history.")
        self.assertNotIn("history", self.git("log", "-1", result["branch"]))
        self.assertEqual(result["branch"], f"holt/{result['workflow_id'][:8]}")
        self.assertEqual(self.show(result, "x"), "good")
        self.assertEqual(
            self.git("log", "--format=%P %s", f"{self.base}..{result['branch']}"),
            f"{self.base} Fix x",
        )
        self.assertEqual(
            [self.git("show", f"{ref}:x") for ref in result["attempts"]], ["bad", "good"]
        )
        reviews = [it["payload"] for it in self.artefacts(type="Review")]
        self.assertRegex(reviews[0], r"exited with status 1\n\nbad")
        self.assertEqual(reviews[1], "{}")
        events = {json.loads(line)["event"] for line in watch.stdout}
        self.assertEqual(watch.wait(), 0)
        expected = "artefact_created claim_created bid_submitted claim_granted review_rejected"
        self.assertLessEqual(
            {*expected.split(), "feedback_claim_created", "artefact_reworked"}, events
        )

    def test_a_failed_workflow_makes_no_branch_and_names_its_attempts(self):
        agents = {
            "Coder": writer("date +%N >> x"),
            "Critic": script(REJECT, {"CodeCommit": "review"}),
        }
        self.up(agents, orchestrator={"max_review_iterations": 1})
        result = self.forage(state="failed")
        self.assertEqual((result["branch"], len(result["attempts"])), (None, 2))
        self.assertEqual(self.git("branch", "--list", "holt/*"), "")
        self.fails(
            f"workflow {result['workflow_id'][:8]} has no result", "apply", result["workflow_id"]
        )

    def test_a_file_left_beside_a_terminal_is_kept_and_gated(self):
        coder = writer("echo made > product", then=emit("Done", "product", "Terminal"))
        self.up({"Coder": coder, "Tests": check("test -s product; echo junk > junk")})
        result = self.forage()
        self.assertEqual(self.git("diff", "--name-only", self.base, result["branch"]), "product")
        self.assertEqual(len(self.artefacts(produced_by_role="Tests")), 1)

    def test_a_rework_that_checks_out_the_payload_keeps_the_uncommitted_work(self):
        payload = """$(echo "$input" | grep -o '[0-9a-f]\\{40\\}' | head -1)"""
        again = f"git checkout -q {payload}; echo good > x"
        first = "echo bad > x; git add x; echo made > product"
        coder = writer(
            f"""case $input in *'"type":"Review"'*) {again};; *) {first};; esac""",
            then="git commit -qam work; " + emit("CodeCommit", "$(git rev-parse HEAD)"),
        )
        self.up({"Coder": coder, "Tests": check("grep -q good x")})
        result = self.forage()
        self.assertEqual([self.show(result, it) for it in ("x", "product")], ["good", "made"])

    def test_a_rework_keeps_an_ignored_file_that_was_staged_by_force(self):
        first = "git commit -q --allow-empty -m a; echo made > a.log; git add -f a.log"
        again = "touch x; git add x; git commit -qm b x"
        coder = writer(
            f"""case $input in *'"type":"Review"'*) {again};; *) {first};; esac""",
            then=emit("CodeCommit", "$(git rev-parse HEAD)"),
        )
        self.up({"Coder": coder, "Tests": check("test -e x")}, {".gitignore": "*.log\n"})
        self.assertEqual(self.show(self.forage(), "a.log"), "made")

    def test_a_gate_that_does_not_apply_is_never_shown_as_passed(self):
        self.up({"Coder": writer("touch x"), "Api": check("false", paths=["api/"])})
        said = self.holt("forage", "--wait", "--best-of", "2", "a goal").stderr
        self.assertIn("Api does not apply", said)
        self.assertNotIn("approved", said)
        for contender in self.json("status", "last")["contenders"]:
            self.assertEqual(contender["verdicts"], {"Api": "not_applicable"})

    def test_parallel_work_is_merged_or_else_both_sides_are_kept(self):
        text = "case $input in *clash*) file=same;; *) file=$HOLT_AGENT_NAME;; esac; echo $HOLT_AGENT_NAME > $file"
        agents = {name: writer(text, {"GoalDefined": "claim"}) for name in "AB"}
        self.up({**agents, "Tests": check("true")})
        result = self.forage()
        self.assertEqual(
            self.git("diff", "--name-only", self.base, result["branch"]).split(), ["A", "B"]
        )
        self.assertEqual(len(self.artefacts(produced_by_role="Tests")), 3)
        result = self.forage("clash", state="failed")
        self.assertIn("conflicts in same", result["reason"])
        self.assertNotIn("resume", self.holt("wait", result["workflow_id"], status=1).stderr)
        refusal = self.fails("cannot resume", "resume", result["workflow_id"], "--name=default-1")
        self.assertIn("conflict again", refusal)
        for ref in result["attempts"]:
            self.assertIn(ref, result["reason"])
        self.assertEqual(
            {self.git("show", f"{ref}:same") for ref in result["attempts"]}, {"A", "B"}
        )

    def test_a_workflow_that_changes_no_file_has_no_branch(self):
        self.up({"Reader": script(emit("Note", "read it"), {"GoalDefined": "exclusive"})})
        self.assertIsNone(self.forage()["branch"])

    def test_a_crashed_gate_never_approves(self):
        self.up(
            {
                "Coder": writer("echo x > x"),
                "Critic": script(f"{APPROVE}; exit 3", {"CodeCommit": "review"}),
            }
        )
        self.assertIn(
            "Critic failed: it exited with status 3", self.forage(state="failed")["reason"]
        )

    def test_a_script_that_prints_no_result_is_quoted_and_a_rejected_goal_is_reported(self):
        critic = f"case $input in *vague*) {REJECT};; *) echo 'jq: parse error' >&2;; esac"
        self.up({"Critic": script(critic, bidding_strategy="review")})
        self.assertIn("it is empty: jq: parse error", self.forage(state="failed")["reason"])
        report = self.json("report", self.forage("vague", state="failed")["workflow_id"])
        self.assertIn("not good enough", Path(report["path"]).read_text())

    def test_max_concurrent_and_controllers(self):
        block, release, mounts = self.gate()
        worker = {"command": writer(f"{block}; echo x > x")["command"], "workspace": {"mode": "rw"}}
        controller = {
            "mode": "controller",
            "command": ["false"],
            "bid_script": [
                "sh",
                "-c",
                'test "$HOLT_MODE" = controller && grep -q GoalD && echo exclusive || echo ignore',
            ],
            "worker": {**worker, "max_concurrent": 2},
        }
        self.up({"Coder": controller}, mounts=mounts)
        goals, board = [self.start() for _ in range(3)], self.board()

        def states():
            jobs = [job for goal in goals for job in board._state(goal).jobs.values()]
            return sorted(job.state for job in jobs if job.kind == "exclusive")

        self.eventually(lambda: states() == ["queued", "running", "running"])
        self.assertEqual(board._redis.zcard("holt:default-1:grant_queue:Coder"), 1)
        release()
        for goal in goals:
            self.holt("wait", goal)

    def test_a_silent_bidder_delays_only_its_own_claim(self):
        block, release, mounts = self.gate()
        bid = f"case $(cat) in *slow*) {block}; echo ignore;; *) echo ignore;; esac"
        self.up(
            {"Coder": writer("echo x > x"), "Slow": script("true", bid_script=["sh", "-c", bid])},
            mounts=mounts,
        )
        slow = self.start("slow")
        self.forage("quick")
        self.assertEqual(self.json("status", slow)["state"], "running")
        release()
        self.holt("wait", slow)

    def test_a_bidder_that_stays_silent_fails_the_claim_at_the_deadline(self):
        agents = {
            "Coder": writer("echo x > x"),
            "Mute": script("true", bid_script=["sleep", "600"]),
        }
        self.up(agents, orchestrator={"bid_timeout": "200ms"})
        self.assertIn(
            "Mute's bid script failed: it timed out", self.forage(state="failed")["reason"]
        )


class ExistingTools(HoltTest):
    def test_an_artefact_written_by_hand_is_adopted_and_the_keys_are_kept_up(self):
        self.up({"Coder": writer("echo x > x")})
        redis, key = self.board()._redis, "holt:default-1:".__add__
        channels = self.enterContext(redis.pubsub(ignore_subscribe_messages=True))
        channels.subscribe(key("claim_events"), key("agent:Coder:events"))
        redis.publish(key("artefact_events"), "not JSON")
        goal = Artefact(type="GoalDefined", payload="by hand").as_dict()
        redis.hset(key(f"artefact:{goal['id']}"), mapping={**goal, "source_artefacts": "null"})
        redis.publish(key("artefact_events"), json.dumps(goal))
        self.await_event("workflow_finished", state="succeeded")
        self.assertEqual(self.git("rev-parse", f"holt/{goal['id'][:8]}^"), self.base)
        claim_id = redis.get(key(f"claim_by_artefact:{goal['id']}"))
        claim = redis.hgetall(key(f"claim:{claim_id}"))
        self.assertEqual((claim["status"], claim["granted_exclusive_agent"]), ("complete", "Coder"))
        self.assertEqual(redis.hgetall(key(f"claim:{claim_id}:bids")), {"Coder": "exclusive"})
        work = self.artefacts(type="CodeCommit")[0]
        self.assertEqual(redis.zrange(key(f"thread:{work['logical_id']}"), 0, -1), [work["id"]])
        messages = channels.listen()
        self.assertEqual(json.loads(next(messages)["data"])["id"], claim_id)
        grant = {"event_type": "grant", "claim_id": claim_id, "claim_type": "exclusive"}
        self.assertEqual(json.loads(next(messages)["data"]), grant)

    def test_scripts_get_what_they_rely_on(self):
        run = """#!/bin/sh
set -e
cat > /tmp/request
test "$PWD $(id -u) $HOLT_INSTANCE_NAME $GREETING" = "/workspace 1000 default-1 hi there"
test -z "$REDIS_URL$HOLT_HOME$WHO"
git config user.name Legacy
git checkout -q "$(git rev-parse HEAD)"
cp /tmp/request request
git add request && git commit -qm detached
printf '{"artefact_type":"Spec","artefact_payload":"%s","summary":"s"}' "$(git rev-parse HEAD)"
"""
        bid = """#!/bin/sh\ngrep -q '"type":"GoalDefined"' && echo exclusive || echo ignore"""
        legacy = {
            "build": {"context": "agents/legacy"},
            "command": ["/app/run.sh"],
            "bid_script": ["/app/bid.sh"],
            "workspace": {"mode": "rw"},
            "environment": ["GREETING=hi ${WHO}"],
        }
        reads = "git show $(echo \"$input\" | grep -o '[0-9a-f]\\{40\\}' | head -1):request >&2"
        self.env["WHO"] = "there"
        agents = {"Legacy": legacy, "Reader": script(f"{reads}; {APPROVE}", {"Spec": "review"})}
        self.up(agents, {"agents/legacy/run.sh": run, "agents/legacy/bid.sh": bid})
        result = self.forage("gôal")
        goal = json.dumps(
            self.json("hoard", result["workflow_id"]), separators=",:", ensure_ascii=False
        )
        request = subprocess.check_output(
            ["git", "show", f"{result['branch']}:request"], cwd=self.root
        )
        expected = f'{{"claim_type":"exclusive","target_artefact":{goal},"context_chain":[]}}\n'
        self.assertEqual(request.decode(), expected)
