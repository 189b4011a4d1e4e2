"""Holds a required gate to its definition: a gate that only shares its name does not count."""

import functools
from collections.abc import Sequence

from holt.config.committed import config_at
from holt.config.model import Config
from holt.errors import HoltError
from holt.git.command import Git
from holt.git.commits import find_commit
from holt.globs import matching
from holt.receipts import gates
from holt.receipts.binding import Bound


class Requirements:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._config_at = functools.cache(self._read_config)

    def check(self, bound: Bound, name: str, judges: Sequence[str], target: str) -> None:
        """Raise `HoltError` unless this gate was met, as each commit of `judges` defines it.

        The definition that `target` has now will do as well.
        """
        listed = {it["name"]: it for it in bound.receipt["predicate"]["gates"]}
        gate = listed.get(name)
        if not gate or gate["tree"] != bound.commit.tree or gate["verdict"] not in _MET:
            raise did_not_pass(bound, name)
        problems = [it for judge in judges if (it := self._problem(bound, gate, judge))]
        is_targets = problems and target and self._config_at(target)
        if problems and not (is_targets and not self._problem(bound, gate, target)):
            raise HoltError(
                f"gate '{name}' is not the repository's",
                problems[0],
                f"Run the committed gates on it:\n  holt gate {bound.commit.id[:12]}",
            )

    def _problem(self, bound: Bound, gate: gates.Gate, judge: str) -> str:
        name, config = gate["name"], self._config_at(judge)
        if config is None:  # the oldest receipts were made before holt.yml had to be committed
            return "The base has no holt.yml to define it." if "definition" in gate else ""
        if (agent := config.agents.get(name)) is None:
            return f"The holt.yml of {judge[:12]} has no {name}."
        if differing := gates.differences(gate, agent, config):
            return (
                f"The {name} that ran differs from the one in the holt.yml of {judge[:12]}, in: "
                f"{', '.join(differing)}."
            )
        if (seen := gate.get("carried_from_tree")) and not agent.review_stage:
            return f"It ran on another tree, {seen[:12]}. Only a reader's verdict is carried over."
        if gate["verdict"] == gates.NOT_APPLICABLE:
            listing = ("diff-tree", "-r", "-z", "--name-only", "--no-renames")
            changed = self._git.paths(*listing, bound.base, bound.commit.id)
            if touched := matching(changed, agent.options.get("paths") or ["*"]):
                return f"The receipt calls it not applicable, but {touched[0]} changed."
        return ""

    def _read_config(self, commit: str) -> Config | None:
        if commit and not find_commit(self._git, commit):
            raise HoltError(
                "the base is not in this clone",
                f"A required gate is held to the holt.yml of {commit[:12]}.",
                "Fetch more history:\n  git fetch --unshallow",
            )
        return config_at(self._git, commit) if commit else None


_MET = (gates.PASSED, gates.NOT_APPLICABLE)


def did_not_pass(bound: Bound, name: str) -> HoltError:
    short, listed = bound.commit.id[:12], bound.receipt["predicate"]["gates"]
    said = [f"{remark}." for it in listed if it["name"] == name for remark in gates.remarks(it)]
    return HoltError(
        f"gate '{name}' did not pass on this tree",
        "\n".join([*said, f"The gates that passed {short}: {', '.join(passed(bound)) or 'none'}."]),
        f"Have the work redone with that gate in the team, or run it:\n  holt gate {short}",
    )


def passed(bound: Bound) -> list[str]:
    listed, tree = bound.receipt["predicate"]["gates"], bound.commit.tree
    return [it["name"] for it in listed if it["verdict"] == gates.PASSED and it["tree"] == tree]
