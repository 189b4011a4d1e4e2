"""The one way to report an error: a title, an explanation and what to do next."""

EXIT_FAILED = 1
EXIT_USAGE = 2
EXIT_WAITING = 3
EXIT_INTERRUPTED = 130
EXIT_CLOSED_PIPE = 141
#: The seconds to wait before each new try of a sandbox that is unavailable.
OUTAGE_DELAYS = (1, 2, 4, 8, 15, 30, 60, 60)


class HoltError(Exception):
    """A failure that the user can act on. It is printed without a traceback."""

    exit_code = EXIT_FAILED

    def __init__(self, title: str, explanation: str = "", next_steps: str = "") -> None:
        super().__init__(title, explanation, next_steps)
        self.title = title
        self.explanation = explanation
        self.next_steps = next_steps

    def __str__(self) -> str:
        parts = (self.title, self.explanation, self.next_steps)
        return "\n\n".join(part.strip("\n") for part in parts if part)


class UsageError(HoltError):
    """The command line itself is wrong."""

    exit_code = EXIT_USAGE


class NotFoundError(HoltError):
    """No instance, record or plugin goes by the given name."""


class SandboxUnavailable(HoltError):
    """A sandbox's engine, node or connection failed. The job runs again, and no agent is blamed."""
