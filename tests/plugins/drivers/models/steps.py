"""What a scripted model can do in one turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass
class Say:
    """End the conversation with this message."""

    text: str


@dataclass
class Run:
    """Run a shell command, through whichever tool the agent has for it."""

    command: str


@dataclass
class Call:
    """Call any tool, such as `Call("Read", {"file_path": "a.txt"})`. Some of Codex's take text."""

    tool: str
    arguments: Mapping | str
    namespace: str = ""  # Codex has one for each MCP server


@dataclass
class Verdict:
    """End a review. Each finding is `(severity, message)`."""

    summary: str
    findings: Sequence[tuple[str, str]] = ()

    def as_dict(self):
        findings = [
            {"severity": severity, "location": "README:1", "message": message}
            for severity, message in self.findings
        ]
        return {"summary": self.summary, "findings": findings}


@dataclass
class Refuse:
    """Answer with an HTTP error."""

    status: int
    message: str = "refused"
    kind: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Hang:
    """Never answer."""
