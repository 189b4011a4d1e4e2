"""An agent that is given a secret, and spills it everywhere it can."""

import json
import os
import shutil
import subprocess
import unittest
from unittest import mock
from urllib.parse import quote

from hypothesis import given, settings
from hypothesis import strategies as st

from holt.api import Agent, Driver, Outcome
from holt.config.loader import load_config
from holt.config.secrets import Secrets
from holt.replacer import Replacer
from tests.engine import BASE, needs_docker
from tests.jobs.base import JobTest
from tests.support import COMMIT, HoltTest, check, emit, writer

SECRET = "tok_9fGj4MbC6aEZq8vN2xLw"
MARK = "[redacted:TOKEN]"
GIVEN = {"environment": ["TOKEN"]}


def everything_in(git_dir):
    """The content of every object, reachable or not."""
    argv = ["git", f"--git-dir={git_dir}", "cat-file", "--batch", "--batch-all-objects"]
    return subprocess.run(argv, check=True, capture_output=True).stdout


class Choosing(unittest.TestCase):
    def redacted(self, name, value, **agent):
        agent = Agent(name="A", **(agent or {"environment": {name: f"${{{name}}}"}}))
        return Secrets.of([agent], {name: value}).redact(value)

    def test_what_an_agent_draws_on_is_secret_unless_plainly_harmless(self):
        for name, value in {
            "DB_PASS": "swordfish",
            "THING": "x9!fj2kdls",
            "HOOK_DSN": "https://a.invalid/x",
        }.items():
            self.assertEqual(self.redacted(name, value), f"[redacted:{name}]")
        harmless = {
            **{"CI": "1", "API_KEY": "none", "DB_PASSWORD": "postgres", "STAGE": "production"},
            **{"HOME": "/home/someone", "KEY_FILE": os.devnull, "LANG": "en_GB.UTF-8"},
            **{
                "API_URL": "https://a.invalid/v1",
                "MY_MODEL": "big-model-4-1",
                "MAX_TOKENS": "10000000",
            },
        }
        for name, value in harmless.items():
            self.assertEqual(self.redacted(name, value), value)

    def test_of_a_url_only_the_password_is_secret(self):
        self.assertEqual(
            self.redacted("DB", "postgres://me:s3cret%21pw@db/x"),
            "postgres://me:[redacted:DB]@db/x",
        )

    def test_other_variables_must_be_a_drivers_credential_or_look_like_one(self):
        self.assertEqual(self.redacted("TOKEN", SECRET, driver="check"), MARK)
        self.assertEqual(self.redacted("COMMIT", SECRET, driver="check"), SECRET)
        self.assertEqual(self.redacted("OPENAI_API_KEY", "plainword", driver="check"), "plainword")
        self.assertIn("redacted", self.redacted("OPENAI_API_KEY", "plainword", driver="codex"))

    def test_escaped_forms_and_the_lines_of_a_private_key(self):
        secrets, value, line = Secrets(), 'pä"ss/word', "QUJD" * 16
        secrets.add("TOKEN", value)
        secrets.add("TOKEN", f"-----BEGIN KEY-----\n{line}\n-----END KEY-----")
        forms = [json.dumps(value)[1:-1], quote(value, safe=""), line]
        self.assertEqual(secrets.redact({value: forms, "n": 1}), {MARK: [MARK] * 3, "n": 1})


class Streaming(unittest.TestCase):
    text = st.text("ab\n", max_size=8).map(str.encode)

    @settings(derandomize=True, database=None, max_examples=200, deadline=None)
    @given(st.sets(text.filter(bool), max_size=3), st.lists(text, max_size=8))
    def test_where_the_chunks_are_cut_makes_no_difference(self, wanted, chunks):
        replacer = Replacer({each: b"<%d>" % len(each) for each in wanted})
        streamed = b"".join(map(replacer.feed, chunks)) + replacer.flush()
        self.assertEqual(streamed, replacer.whole(b"".join(chunks)))


class SecretTest(JobTest):
    def setUp(self):
        super().setUp()
        self.env["TOKEN"] = SECRET

    def assert_nowhere(self, result):
        self.assertNotIn(SECRET, repr(result) + self.log.read_text())
        self.assertNotIn(SECRET.encode(), everything_in(self.runner().store.path))


class Printing(SecretTest):
    def test_a_value_that_dribbles_out_between_other_output(self):
        dribble = "for c in $(echo $TOKEN | fold -w3); do printf $c; echo . >&2; sleep 0.01; done"
        result = self.succeed(check(f"{dribble}; printf ' tok_'; exit 1", **GIVEN))
        self.assertIn(MARK, result.outcome.payload)
        self.assertIn("tok_", self.log.read_text())  # a mere beginning is not swallowed
        self.assertNotIn("Zq8", self.log.read_text())

    def test_setup_and_its_package_index_password(self):
        self.env["PIP_INDEX_URL"] = f"https://me:{SECRET}@index.invalid/simple"
        del self.env["TOKEN"]
        result = self.run_job(check("true"), setup="echo $PIP_INDEX_URL; exit 1")
        self.assertIn("me:[redacted:PIP_INDEX_URL]@", result.outcome.evidence["stderr"])
        self.assert_nowhere(result)

    def test_a_models_key_reaches_not_even_setup(self):
        self.env["OPENAI_API_KEY"] = SECRET
        agent = {**check("", environment=["OPENAI_API_KEY", "TOKEN"]), "driver": "codex"}
        del agent["command"]
        with self.project.entered(), mock.patch.object(self.runner(), "prepare"):
            self.run_job(agent, setup='echo "got ${OPENAI_API_KEY-none} $TOKEN"; exit 1')
        self.assertIn("got none [redacted:", self.log.read_text())

    def test_a_careless_driver(self):
        class Careless(Driver):
            def run(self, bench):
                bench.progress(f"using {SECRET}")
                if bench.agent.command[2] == "raise":
                    raise ValueError(SECRET)
                return Outcome.failure(SECRET, details={"deep": [{"er": SECRET}]})

        self.assert_nowhere(self.run_job(check("return", **GIVEN), driver=Careless()))
        with self.assertLogs("holt.jobs.runner") as logged:
            self.assert_nowhere(self.run_job(check("raise", **GIVEN), driver=Careless()))
        self.assertIn(f"ValueError: {MARK}", logged.output[0])

    def test_files_in_the_output_folder_but_none_that_a_link_leads_to(self):
        (outside := self.scratch / "outside").write_text(SECRET)
        text = f"""cd /holon/output; mkdir $TOKEN; mkfifo pipe; ln -s {outside} link
            (head -c 1048570 /dev/zero; echo $TOKEN) > $TOKEN/big; touch -d 2001-01-01 $TOKEN/big"""
        self.approve(check(text, **GIVEN))
        output = self.runner().checkouts.at("job-0").folder / "output"
        self.assertEqual(sorted(os.listdir(output)), [MARK, "link", "pipe"])
        self.assertEqual((output / MARK / "big").read_text().lstrip("\0"), f"{MARK}\n")
        self.assertEqual(outside.read_text(), SECRET)


class Committing(SecretTest):
    def test_a_commit_that_holds_one_is_rejected_and_kept_without_it(self):
        for leak, path in (
            ("echo key=$TOKEN > conf", "conf"),
            ("touch $TOKEN", MARK),
            ("ln -s $TOKEN link", "link"),
            (
                "echo $TOKEN > a.log; git add -f a.log; git commit -qm a; git repack -qd; mv a.log b",
                "b",
            ),
        ):
            with self.subTest(leak):
                agent = writer(f"echo good > work; {leak}", **GIVEN)
                result = self.succeed(agent, {".gitignore": "*.log"})
                self.assertIn(f"secret variable: {path} (TOKEN)\n", result.objection)
                self.assertEqual(self.changed(result), [path, "work"])
                self.assertEqual(result.outcome.payload, result.commit)
                self.assert_nowhere(result)

    @needs_docker
    def test_in_docker(self):
        result = self.succeed(writer("env >&2; env > dump", image=BASE, **GIVEN))
        self.assertIn("dump (TOKEN)", result.objection)
        self.assert_nowhere(result)

    def test_one_in_the_history_alone_costs_only_the_history(self):
        text = 'echo $TOKEN > x; git add x; git commit -qm "$TOKEN"; echo clean > x; env > a.log'
        result = self.succeed(writer(text, **GIVEN), {".gitignore": "*.log"})
        self.assertEqual((result.objection, self.stored(result, "x")), ("", "clean"))
        self.assertIn("its own commits held TOKEN", self.log.read_text())
        self.assert_nowhere(result)

    def test_clean_commits_and_values_that_the_project_already_holds_are_left_alone(self):
        result = self.succeed(writer("cp conf copy", **GIVEN), {"conf": SECRET})
        self.assertEqual((result.objection, self.stored(result, "copy")), ("", SECRET))
        self.assertEqual(self.runner().store.git("log", "-1", "--format=%s", result.commit), "work")

    def test_partial_work_after_a_failure_or_a_crash(self):
        result = self.run_job(writer("echo $TOKEN > x", then="exit 1", **GIVEN))
        self.assertEqual(self.stored(result, "x"), MARK)
        checkout = self.runner().checkouts.at("job-0")
        (checkout.tree / "y").write_text(SECRET)
        with self.project.entered():
            commit = self.runner().salvage(checkout, "Agent", load_config(self.root))
        self.assertEqual(self.runner().store.git("show", f"{commit}:y"), MARK)
        self.assert_nowhere(result)

    @unittest.skipUnless(shutil.which("git-lfs"), "git-lfs is not installed")
    def test_a_large_file_is_redacted_before_it_reaches_the_users_lfs_store(self):
        self.git("lfs", "install", "--local")
        self.git("lfs", "track", "*.bin")
        agent = writer("echo $TOKEN > new.bin", then=emit("Note"), **GIVEN)
        self.assertIn("new.bin (TOKEN)", self.succeed(agent, {"old.bin": "old"}).objection)
        kept = [it.read_text() for it in self.root.glob(".git/lfs/objects/*/*/*")]
        self.assertEqual(sorted(kept), [f"{MARK}\n", "old"])


class InAWorkflow(HoltTest):
    def test_the_writer_is_sent_back_and_the_value_is_stored_nowhere(self):
        self.env["TOKEN"] = SECRET
        text = """env >&2; case "$input" in
            *"secret variable"*) echo 'key=$TOKEN' > conf;;
            *) echo key=$TOKEN > conf;;
        esac"""
        agents = {"Coder": writer(text, then=COMMIT, **GIVEN), "Tests": check("env", **GIVEN)}
        self.up(agents)
        result = self.forage()
        self.assertEqual(self.show(result, "conf"), "key=$TOKEN")
        self.assertIn("conf (TOKEN)", self.artefacts(structural_type="Review")[0]["payload"])
        self.holt("down")
        files = [it.read_bytes() for it in (self.scratch / "state").rglob("*") if it.is_file()]
        stored = b"".join([*files, everything_in(self.root / ".git")])
        self.assertIn(f"TOKEN={MARK}".encode(), stored)
        self.assertNotIn(SECRET.encode(), stored)
