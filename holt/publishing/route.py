"""Sending work through a publisher, and recording what came of it."""

import contextlib
import dataclasses
import hashlib
import json
import os
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from holt import plugins
from holt.blackboard.client import Blackboard
from holt.blackboard.records import Workflow
from holt.errors import HoltError
from holt.files import holt_home, locked, private_folder, write_atomically
from holt.git.remote import Remote, require_branch_name
from holt.publishing.protocol import Destination, Publication, PublishAction, Publisher
from holt.publishing.sources import from_folder, from_workflow
from holt.workspace.repository import Workspace

RESULT_FILE = "publish-result.json"


@dataclass
class PublishResult:
    provider: str
    target: str
    actions: list[PublishAction] = field(default_factory=list)

    def fields(self) -> dict[str, Any]:
        """What a command prints."""
        facts = {key: value for it in self.actions for key, value in it.metadata.items()}
        return {
            "provider": self.provider,
            "target": self.target,
            **{name: facts.get(name) for name in ("branch", "commit", "pr_url")},
            "actions": [action.type for action in self.actions],
        }


@dataclass(frozen=True)
class Route:
    """A provider and a destination. Progress goes to `say`."""

    provider: str
    destination: Destination
    say: Callable[[str], None]

    def check(self) -> str:
        """Refuse a bad provider, target or token. Return the target in full."""
        publisher = self._publisher()
        if self.destination.branch:
            require_branch_name(self.destination.workspace, self.destination.branch)
        return publisher.check(self.destination)

    def command(self, *source: str) -> str:
        """The command line that takes this route, with the flags that name the work."""
        words = ["holt", "publish", "--provider", self.provider, *source]
        for flag, value in (
            ("--target", str(Remote(self.destination.target))),
            ("--branch", self.destination.branch),
        ):
            words += [flag, value] if value else []
        return shlex.join([*words, "--draft"] if self.destination.draft else words)

    def publish_folder(self, folder: Path) -> PublishResult:
        return self._publish(lambda: from_folder(folder), folder)

    def publish_workflow(self, board: Blackboard, workflow: Workflow) -> PublishResult:
        folder = private_folder(holt_home() / "published" / workflow.id)
        workspace = Workspace(self.destination.workspace)
        return self._publish(lambda: from_workflow(board, workflow, workspace, folder), folder)

    def _publisher(self) -> Publisher:
        publisher: Publisher = plugins.load(plugins.PUBLISHERS, self.provider)()
        return publisher

    def _publish(self, load: Callable[[], Publication], folder: Path) -> PublishResult:
        result = PublishResult(self.provider, str(Remote(self.destination.target)))
        # Two at once would both find no comment, and both make one.
        lock = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:2]
        with locked(holt_home() / "published" / f"{lock}.lock"), self._recorded(result, folder):
            work = load()
            destination = self.destination
            choose = getattr(self._publisher(), "default_target", None)
            if choose and not destination.target:
                destination = dataclasses.replace(destination, target=choose(work, destination))
            result.target = dataclasses.replace(self, destination=destination).check()
            for action in self._publisher().publish(work, destination):
                result.actions.append(action)
                self.say(f"{'[dry run]' if destination.dry_run else '✓'} {action.description}")
        return result

    @contextlib.contextmanager
    def _recorded(self, result: PublishResult, folder: Path) -> Iterator[None]:
        self._record(result, folder, HoltError("publishing did not finish"))  # if we are killed
        try:
            yield
        except BaseException as error:
            known = error if isinstance(error, HoltError) else HoltError(type(error).__name__)
            self._record(result, folder, known)
            raise
        self._record(result, folder, None)

    def _record(self, result: PublishResult, folder: Path, error: HoltError | None) -> None:
        if self.destination.dry_run or not folder.is_dir():
            return
        record: dict[str, Any] = {
            "provider": result.provider,
            "target": result.target,
            "published_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "success": error is None,
            "actions": [{**vars(it), "metadata": dict(it.metadata)} for it in result.actions],
        }
        if error:
            record["errors"] = [{"message": error.title, "details": error.explanation}]
        write_atomically(folder / RESULT_FILE, json.dumps(record, indent=2).encode() + b"\n", 0o644)
