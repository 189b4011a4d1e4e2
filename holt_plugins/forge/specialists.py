"""Who can be asked about a section. The built-in specialists are data, in templates/."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from holt.parsing.yaml_file import read_yaml

TIERS = ENRICHMENT, RESEARCH = "enrichment", "research"
TERM_KINDS = ("topics", "related", "hints", "headings")
ORACLE = "oracle"
#: With --exhaustive, it takes the sections that match nobody.
GENERALIST = "practice"


@dataclass(frozen=True, kw_only=True)
class Specialist:
    """A point of view on a plan.

    `terms` has its words and phrases by kind, and `added` those that the user gave. `agent` is
    empty for the usual agent.
    """

    name: str
    perspective: str
    terms: Mapping[str, list[str]] = field(default_factory=dict)
    added: frozenset[str] = frozenset()
    tier: str = ENRICHMENT
    agent: str = ""
    is_custom: bool = False


def split_terms(text: str) -> list[str]:
    return [term.strip() for term in text.split(",") if term.strip()]


@functools.cache
def built_in() -> Mapping[str, Specialist]:
    entries = read_yaml(Path(__file__).parent / "templates" / "specialists.yml").data
    return {
        name: Specialist(
            name=name,
            perspective=entry["perspective"],
            terms={kind: split_terms(entry.get(kind, "")) for kind in TERM_KINDS},
            tier=entry.get("tier", ENRICHMENT),
        )
        for name, entry in entries.items()
    }
