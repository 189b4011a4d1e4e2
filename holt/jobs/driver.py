"""The Driver protocol: how one kind of agent is started and understood."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from holt.config.model import Agent
from holt.jobs.outcome import Outcome

if TYPE_CHECKING:
    from holt.jobs.workbench import Workbench


class Driver(Protocol):
    """Starts one kind of agent and reads its result. Subclass it to inherit the defaults.

    It is made anew, with no arguments, for each job.
    """

    #: Further keys of an agent in holt.yml, as a voluptuous schema. Scalars arrive as strings.
    options: ClassVar[Mapping[Any, Any]] = {}
    #: Whether the agent must have a `command`.
    needs_command: ClassVar[bool] = False
    #: Reviews run in this order: 0 for scripts, 1 for models, 2 for people.
    review_stage: ClassVar[int] = 0
    #: The agent's `network`, unless holt.yml gives one.
    default_network: ClassVar[str | Sequence[str]] = "full"
    #: Whether a read-only agent gets a writable checkout all the same, to be thrown away.
    needs_scratch: ClassVar[bool] = False
    #: The host's variables that the driver reads, such as a key. Their values are secret,
    #: and enter the sandbox only if the driver passes them, even if `environment` names them.
    credentials: ClassVar[Sequence[str]] = ()
    #: The agent's key in holt.yml whose value names one more such variable.
    credential_option: ClassVar[str] = ""
    #: Whether a running job reads what `holt tell` sends. Only `ModelDriver` does.
    takes_messages: ClassVar[bool] = False

    def prepare(self, agent: Agent, environ: Mapping[str, str], say: Callable[[str], None]) -> str:
        """Check the agent's prerequisites, or raise `HoltError`. May return a line to show.

        `say` is for the progress of anything slow, such as a download.
        """
        return ""

    def run(self, bench: "Workbench") -> Outcome:
        """Do `bench.task`, running processes through `bench.execute`."""
