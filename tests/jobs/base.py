"""Runs single jobs through the real runner, with no instance."""

import uuid

from holt.config.loader import load_config
from holt.jobs.job import Job
from holt.jobs.outcome import Task
from holt.jobs.runner import JobRunner
from holt.workspace.repository import Workspace
from tests.support import HoltTest


class JobTest(HoltTest):
    prepares = True

    def runner(self):
        if not hasattr(self, "_runner"):
            folder = self.scratch / "state" / "runner"
            self._runner = JobRunner(Workspace(self.root), folder, str(uuid.uuid4()))
            self.addCleanup(self._runner.reap)
        return self._runner

    def run_job(self, agent, files=None, *, start=None, stop=None, driver=None, **top):
        """Run `agent` on a new commit of `files`, or on `start`, which an earlier job made."""
        if start is None:
            self.base = self.team({"Agent": agent}, files, **top)
        else:
            self.team({"Agent": agent}, files, **top)
        return self.run_again(start, stop=stop, driver=driver)

    def run_again(self, start, *, stop=None, driver=None):
        """Run the agent of the holt.yml that is checked out."""
        self.log = self.scratch / f"{uuid.uuid4()}.log"
        with self.project.entered():
            config, runner = load_config(self.root), self.runner()
            runner.store.import_commit(self.base)
            if self.prepares:
                runner.prepare(config.agents["Agent"], config, lambda text: None)
            bids = config.agents["Agent"].bids
            job = Job(
                id=str(uuid.uuid4()),
                agent=config.agents["Agent"],
                config=config,
                task=Task(claim_type=next(iter(bids.values())), goal="the goal"),
                base=self.base,
                start=start or self.base,
                ref=f"refs/holt/test/{uuid.uuid4()}",
                log_path=self.log,
            )
            return runner.run(job, stop, driver=driver)

    def succeed(self, agent, files=None, **options):
        result = self.run_job(agent, files, **options)
        self.assertEqual(result.outcome.status, "done", self.log.read_text())
        return result

    def approve(self, agent, files=None, **options):
        result = self.succeed(agent, files, **options)
        self.assertEqual(result.outcome.payload, "{}")
        return result

    def stored(self, result, path):
        return self.runner().store.git("show", f"{result.commit}:{path}")

    def changed(self, result):
        return self.runner().store.changed_paths(self.base, result.commit)
