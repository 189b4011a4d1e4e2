"""Runs single jobs with a real coding agent."""

import dataclasses
import uuid

from holt.api import Artefact, Task
from holt.config.loader import load_config
from holt.jobs.job import Job
from tests.jobs.base import JobTest
from tests.plugins.drivers.models import use_models

GOAL = "Greet the world"


class AgentTest(JobTest):
    driver = "claude"
    keys, top = {}, {}  # of the agent, and of holt.yml, in each of a class's tests

    def setUp(self):
        super().setUp()
        self.model = use_models(self)
        self.said = []

    def job(self, *steps, keys=None, files=None, top=None, start=None, stop=None, job=None, **task):
        """Play `steps` to a writer in a workflow, unless `keys`, `job` or `task` say otherwise."""
        self.model.script(*steps)
        agent = {"driver": self.driver, "bids": {"*": "claim"}, "workspace": {"mode": "rw"}}
        agent, top = {**agent, **self.keys}, {**self.top, **(top or {})}
        self.base = self.team({"Agent": {**agent, **(keys or {})}}, files, **top)
        self.log = self.scratch / f"{uuid.uuid4()}.log"
        goal = Artefact(type="GoalDefined", payload=task.get("goal", GOAL))
        usual = Task(claim_type="exclusive", goal=GOAL, target=goal)
        with self.project.entered():
            config, runner = load_config(self.root), self.runner()
            runner.store.import_commit(self.base)
            runner.prepare(config.agents["Agent"], config, self.said.append)
            made = Job(
                id=str(uuid.uuid4()),
                agent=config.agents["Agent"],
                config=config,
                task=dataclasses.replace(usual, **task),
                base=self.base,
                start=start or self.base,
                ref=f"refs/holt/test/{uuid.uuid4()}",
                log_path=self.log,
                **(job or {}),
            )
            self.result = runner.run(made, stop, on_progress=self.said.append)
        return self.result.outcome

    def done(self, *steps, **how):
        outcome = self.job(*steps, **how)
        self.assertEqual(outcome.status, "done", self.log.read_text())
        return outcome

    def failed(self, pattern, *steps, status="failed", **how):
        outcome = self.job(*steps, **how)
        self.assertEqual(outcome.status, status, self.log.read_text())
        self.assertRegex(outcome.summary, pattern)
        return outcome

    @property
    def transcript(self):
        return self.log.with_suffix(".full").read_text()

    @property
    def last_request(self):
        return self.model.requests[-1]
