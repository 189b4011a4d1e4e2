"""What a cluster or an engine must provide for a job: two containers, and a stream to one."""

from typing import Protocol

from holt.api import HoltError


class Stream(Protocol):
    """The helper's stdin and stdout."""

    def send(self, data: bytes) -> None:
        """Write all of it, or raise `OSError`."""

    def receive(self, timeout: float) -> bytes | None:
        """What arrives in time, or None at the end."""

    def hang_up(self) -> None:
        """Wake any thread that reads or writes."""


class Containers(Protocol):
    """A job's container and its helper's, both running."""

    stream: Stream
    #: What is recorded with the job, such as the image's digest.
    details: dict[str, str]

    def explain_loss(self, symptom: str) -> HoltError:
        """Why the helper or the job's container has gone. Usually `SandboxUnavailable`."""

    def ran_out_of_memory(self) -> bool:
        """Whether the kernel ended the job's whole container, as it does under cgroup v2."""

    def close(self) -> None:
        """Remove them."""
