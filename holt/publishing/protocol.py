"""The Publisher protocol: how finished work is sent somewhere else."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol


@dataclass(frozen=True, kw_only=True)
class Destination:
    """Where the user wants the work to go. An empty `target` or `branch` asks for the default.

    `workspace` is the user's folder, whose files, index and checked-out branch must not change.
    """

    workspace: Path
    target: str = ""
    branch: str = ""
    draft: bool = False
    dry_run: bool = False


@dataclass(frozen=True, kw_only=True)
class Publication:
    """Finished work. Its text and its `metadata` may come from an agent, so trust neither.

    The change is either `commit`, which is in the workspace's repository and is to be sent as it
    is, or the file `patch`; with neither, nothing changed. A patch goes on the commit `parent`
    if there is one, else on the destination's newest. `failure` says why the work failed, if it
    did. `folder` holds the output of a one-shot run. `receipt` is the commit's, if it has one.
    """

    title: str
    summary: str = ""
    commit: str = ""
    patch: Path | None = None
    parent: str = ""
    failure: str = ""
    folder: Path | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    receipt: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class PublishAction:
    """One step that a publisher took, as publish-result.json lists it."""

    type: str
    description: str
    metadata: Mapping[str, str] = field(default_factory=dict)


class Publisher(Protocol):
    """Sends finished work somewhere.

    It is made anew, with no arguments, for each use. `holt publish info` shows its docstring.
    """

    def default_target(self, work: Publication, destination: Destination) -> str:
        """The target that the work itself asks for, where the user named none."""
        return ""

    def check(self, destination: Destination) -> str:
        """Return the target in full, or raise `HoltError` if nothing could be sent there.

        It changes nothing, and may be called before the work exists.
        """
        return destination.target

    def publish(self, work: Publication, destination: Destination) -> Iterator[PublishAction]:
        """Yield each step once it is done, or raise `HoltError`. A second call repeats nothing.

        In a dry run, change nothing and yield what would be done.
        """
