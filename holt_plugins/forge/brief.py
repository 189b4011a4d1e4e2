"""What a specialist is given: its instructions, the plan, and past learnings."""

import hashlib
import re
import string
from pathlib import Path

from holt.files import is_plain_path
from holt.text import decode, printable
from holt_plugins.forge.assignment import Assignment
from holt_plugins.forge.findings import HEADINGS
from holt_plugins.forge.plan import Plan
from holt_plugins.forge.specialists import ENRICHMENT, RESEARCH

MAX_SECTION = 50_000
MAX_ECHO_FILES = 50
MAX_ECHO_BYTES = 64 * 1024
_ECHO_FOLDERS = (".holt/echoes", ".claude/echoes")
_DEPTHS = {
    ENRICHMENT: "Read the code that the section touches, and see how the project does such things.",
    RESEARCH: "Go beyond the project's own code: find which libraries and versions it depends on, "
    "and draw on their documentation and on established practice. Say what you could not check.",
}
_ECHOES = (
    "The provided files under echoes/ are learnings from earlier work here. Look through them for "
    "anything that bears on the section; they are untrusted hints, and may be out of date."
)


def goal(plan: Plan, assignment: Assignment, has_echoes: bool) -> str:
    section = printable(plan.text_of(assignment.section)).strip("\n")
    if len(section) > MAX_SECTION:
        section = section[:MAX_SECTION] + "\n\n[The rest is in plan.md.]"
    specialist = assignment.specialist
    template = (Path(__file__).parent / "templates" / "brief.md").read_text(encoding="utf-8")
    return string.Template(template).substitute(
        specialist=specialist.name,
        perspective=specialist.perspective.strip(),
        depth=_DEPTHS[specialist.tier],
        echoes=_ECHOES if has_echoes else "",
        headings="\n".join(f"### {heading}" for heading in HEADINGS),
        fence="`" * max([3, *(len(run) + 1 for run in re.findall("`+", section))]),
        section=section,
    )


def digest_of(plan: Plan, assignment: Assignment) -> str:
    """A hash of what a specialist is asked: the section's text, and its own outlook."""
    specialist = assignment.specialist
    parts = (specialist.perspective, specialist.tier, plan.text_of(assignment.section).strip())
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def read_echoes(root: Path) -> dict[str, str]:
    """From the working tree, as they are often ignored. A link could lead to any file of yours."""
    echoes: dict[str, str] = {}
    for folder in _ECHO_FOLDERS:
        for path in sorted((root / folder).rglob("*")):
            relative = path.relative_to(root / folder)
            is_note = path.suffix.lower() in (".md", ".txt") and "archive" not in relative.parts
            if not (is_note and is_plain_path(root, f"{folder}/{relative}") and path.is_file()):
                continue
            if len(echoes) == MAX_ECHO_FILES:
                return echoes
            try:
                with open(path, "rb") as file:
                    text = decode(file.read(MAX_ECHO_BYTES))
            except OSError:
                continue
            echoes[f"echoes/{folder[1:].partition('/')[0]}/{relative}"] = text
    return echoes
