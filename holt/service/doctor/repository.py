"""`doctor`'s checks of the repository, and of how well the team's gates cover it."""

import os
from collections.abc import Iterator

from holt.config.model import Agent, Config
from holt.globs import matching
from holt.service.doctor.findings import OK, WARNING, Finding
from holt.service.scaffold import split_changes
from holt.workspace import fidelity
from holt.workspace.repository import Workspace

_COMMIT_HOOKS = ("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg")
# Each hook manager's file, and the words by which a gate's command would run it.
_MANAGERS = {
    ".pre-commit-config.yaml": ("pre-commit", "pre_commit", "prek"),
    "lefthook.yml": ("lefthook",),
    ".husky/pre-commit": (".husky", "lint-staged"),
}


def check_changes(workspace: Workspace) -> Finding:
    workspace._git("rev-parse", "--git-dir")  # git may refuse a folder that looks fine to us
    changes, from_init = split_changes(workspace)  # as `forage` sees them
    if changes:
        detail = f"{len(changes)} uncommitted, such as {changes[0][1]}; jobs are tried on HEAD"
        return Finding("repository", WARNING, detail, "Commit, or use `holt forage --allow-dirty`.")
    excuse = ", but for what `holt init` wrote" if from_init else ""
    return Finding("repository", OK, f"{workspace.root} is clean{excuse}")


def check_fidelity(workspace: Workspace) -> Finding:
    if problems := fidelity.problems(workspace):
        fix = "Mend what can be mended, and set no goal that depends on the rest."
        return Finding("checkout", WARNING, "\n".join(problems), fix)
    return Finding("checkout", OK, "jobs see the files that you do")


def check_hooks(workspace: Workspace, config: Config) -> Iterator[Finding]:
    """Warn of the hooks that would check a commit of the user's, and that no gate runs."""
    commands = " ".join(word for gate in _checks(config) for word in gate.command)
    managers = {
        file: words for file, words in _MANAGERS.items() if (workspace.root / file).is_file()
    }
    gated = [file for file, words in managers.items() if any(it in commands for it in words)]
    folder = workspace.root / workspace._git("rev-parse", "--git-path", "hooks")
    installed = [it for it in _COMMIT_HOOKS if os.access(folder / it, os.X_OK)]
    passed_over = [
        *(
            f"the {it} hook"
            for it in installed
            if not (it in commands or (gated and it == "pre-commit"))
        ),
        *(f"the hooks in {file}" for file in managers if file not in gated),
    ]
    if passed_over:
        detail = f"Holt's commits pass over {' and '.join(passed_over)}"
        fix = "No hook runs on an agent's code on this machine. Run those checks in a `check` gate."
        if ".pre-commit-config.yaml" in managers.keys() - gated:
            fix += "\n`holt init --force --agent NAME --pre-commit` writes holt.yml anew, with one."
        yield Finding("hooks", WARNING, detail, fix)
    elif installed or managers:
        yield Finding("hooks", OK, "a gate runs them")


def check_patterns(workspace: Workspace, config: Config) -> Iterator[Finding]:
    """Warn of a check that does not guard its suite, or that no change would set off."""
    for gate in _checks(config):
        if not gate.options.get("tests"):
            detail = "it has no `tests`, so a change that weakens or deletes a test passes it"
            fix = "If it runs tests, name their files:\n  tests: [tests/]\n  on_doubt: ask"
            yield Finding(f"tests of {gate.name}", WARNING, detail, fix)
        paths = gate.options.get("paths")
        if paths and not matching(workspace._git.paths("ls-files", "-z"), paths):
            detail = f"no file matches {', '.join(paths)}, so it applies to no change of one"
            fix = "Write them as in a .gitignore at the top of the repository."
            yield Finding(f"paths of {gate.name}", WARNING, detail, fix)


def _checks(config: Config) -> list[Agent]:
    return [agent for agent in config.agents.values() if agent.driver == "check"]
