"""Several read-only jobs on one snapshot, side by side."""

from collections.abc import Callable, Mapping
from pathlib import Path

from holt.config.model import Agent, Config
from holt.jobs.job import Job
from holt.jobs.outcome import Task
from holt.oneshot.snapshot import Snapshot
from holt.oneshot.supervisor import Supervisor


class Batch:
    """Submit jobs, then follow them through `supervisor`."""

    def __init__(self, snapshot: Snapshot, width: int) -> None:
        self.supervisor = Supervisor(snapshot.runner, width)
        self._snapshot = snapshot
        self._store = snapshot.runner.store

    def prepare(self, agent: Agent, config: Config, say: Callable[[str], None]) -> None:
        """Check that an agent can run, or raise `HoltError`."""
        self._snapshot.runner.prepare(agent, config, say)

    def submit(
        self,
        name: str,
        agent: Agent,
        config: Config,
        task: Task,
        files: Mapping[str, str],
        log: Path,
    ) -> None:
        """Queue a job. It finds `files` in the `context` folder of an input of its own."""

        def make_job() -> Job:
            inputs, base = self._snapshot.folder / "inputs" / name, self._snapshot.base
            for relative, text in files.items():
                (path := inputs / "context" / relative).parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8", errors="replace")
            return Job(
                id=name,
                agent=agent,
                config=config,
                task=task,
                base=base,
                start=base,
                ref=f"refs/holt/batch/{name}",
                input_dir=inputs,
                log_path=log,
            )

        self.supervisor.submit(name, make_job)

    def list_files(self) -> list[str]:
        """The paths of the tree that the jobs see."""
        tree = self._store.tree_of(self._snapshot.base)
        return self._store.git.paths("ls-tree", "-rz", "--name-only", tree)

    def read_file(self, path: str) -> bytes:
        tree = self._store.tree_of(self._snapshot.base)
        return self._store.git.run("cat-file", "blob", f"{tree}:{path}", check=False).stdout
