"""What a receipt says of one gate: its verdict, its definition, and what a reader should know."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from holt import formats
from holt.config.loader import default_protect
from holt.config.model import Agent, Config
from holt.receipts.statement import digest
from holt.text import first_line

PASSED, REJECTED, WAIVED, NOT_APPLICABLE = "passed", "rejected", "waived", "not_applicable"
Gate = dict[str, Any]

# What decides a verdict. Sandboxes, mounts and limits are the machine's, and may differ.
_OF_THE_AGENT = "driver command environment network image build_context dockerfile"
_OF_THE_TEAM = "setup rebuild copy protect"
_REMARKS = ("waived_by", "waiver_reason", "doubts_settled_by", "carried_from_tree")
_LISTS = ("doubts", "flaky", "known_failures")
_MOST_LISTED = 200
_MOST_SHOWN = 10
_LONGEST_TEXT = 500


def definition_of(agent: Agent, config: Config) -> dict[str, str]:
    """A digest of each setting that decides a gate's verdict.

    Unset ones are left out, so that a later release's new keys and defaults change nothing.
    """
    own, team = formats.encode(agent), formats.encode(config)
    settings = {
        **agent.options,
        **{key: own.get(key) for key in _OF_THE_AGENT.split()},
        **{key: team.get(key) for key in _OF_THE_TEAM.split()},
    }
    if list(config.protect) == default_protect(dict(config.agents)):
        del settings["protect"]
    return {key: digest(it) for key, it in settings.items() if it is not None}


def differences(gate: Gate, agent: Agent, config: Config) -> list[str]:
    """The settings in which the gate that ran differs from this one.

    The oldest receipts have no definition, and record only the driver and the command.
    """
    wanted = {"driver": agent.driver, "command": list(agent.command) or None}
    ran = {key: gate.get(key) for key in wanted}
    if "definition" in gate:
        ran, wanted = gate["definition"], dict(definition_of(agent, config))
    return sorted(key for key in {*ran, *wanted} if ran.get(key) != wanted.get(key))


def verdict_of(approves: bool, details: Mapping[str, Any]) -> str:
    if not approves:
        return REJECTED
    if details.get("waived_by"):
        return WAIVED
    return NOT_APPLICABLE if details.get("not_applicable") else PASSED


def entry(
    name: str, config: Config, details: Mapping[str, Any], *, approves: bool, tree: str
) -> Gate:
    """A gate's place in a receipt, from the details of its review job."""
    agent = config.agents.get(name)
    definition = definition_of(agent, config) if agent else {}
    # The job's own word goes first: the team may have been reloaded since it ran.
    definition |= {key: digest(details[key]) for key in ("driver", "command") if details.get(key)}
    gate = {
        "name": name,
        "driver": details.get("driver") or (agent and agent.driver),
        "command": details.get("command") or None,
        "model": details.get("model"),
        "verdict": verdict_of(approves, details),
        "tree": tree,
        "definition": definition,
        **{key: details[key] for key in _REMARKS if details.get(key)},
    }
    for key in _LISTS:
        if items := details.get(key):
            gate[key] = [_shortened(item) for item in items[:_MOST_LISTED]]
            if len(items) > _MOST_LISTED:
                gate[f"{key}_left_out"] = len(items) - _MOST_LISTED
    return gate


def _shortened(item: Any) -> Any:
    if isinstance(item, Mapping):
        return {key: _shortened(value) for key, value in item.items()}
    return item[:_LONGEST_TEXT] if isinstance(item, str) else item


def remarks(gate: Gate) -> Iterator[str]:
    """A sentence for each way in which a gate's verdict is less than a plain pass."""
    name = gate["name"]
    if gate["verdict"] == WAIVED:
        why = first_line(str(gate.get("waiver_reason") or "no reason given"), _LONGEST_TEXT)
        yield f"{name} did not pass: it was waived by {gate.get('waived_by')}: {why}"
    if gate["verdict"] == NOT_APPLICABLE:
        yield f"{name} was not applicable: none of its paths changed"
    if seen := gate.get("carried_from_tree"):
        yield f"{name} judged the same change on another tree, {str(seen)[:12]}"
    if doubts := gate.get("doubts"):
        places = [f"{it.get('path')}:{it.get('start')} ({it.get('text')})" for it in doubts]
        settler = gate.get("doubts_settled_by") or "nobody"
        yield f"{name} had doubts, settled by {settler}: {_listed(places)}"
    if flaky := gate.get("flaky"):
        yield f"{name} had flaky tests, which passed only when run again: {_listed(flaky)}"
    if known := gate.get("known_failures"):
        yield f"{name} had known failures: {_listed(known)}"


def _listed(items: Sequence[object]) -> str:
    shown = ", ".join(first_line(str(item), 200) for item in items[:_MOST_SHOWN])
    return shown + (", and more" if len(items) > _MOST_SHOWN else "")
