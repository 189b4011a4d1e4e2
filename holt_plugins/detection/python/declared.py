"""What a Python project's own test script installs and runs."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement

from holt_plugins.detection.project import ProjectFiles
from holt_plugins.detection.python import runners
from holt_plugins.detection.scripts import scripts
from holt_plugins.detection.scripts.script import Command, Script

# Settings of the script's own tools, which would only change a gate's output or its speed.
_NOT_FOR_TESTS = re.compile(r"COV|COLOR|^(PIP|UV|TOX|GITHUB|PYTEST)_|^PYTHON(?!PATH)|^PATH$|TOKEN")
_NOT_NEEDED = re.compile(r"(?i)pip|uv|tox.*|nox|poetry|pipenv|pdm|hatch|coveralls|codecov|twine")
_INSTALLERS = ("pip", "pip3", "uv", "poetry", "pdm")
_VALUED = (
    *("-r", "-c", "-e", "-G", "-E", "-i", "-f", "--requirement", "--constraint", "--group"),
    *("--extra", "--extras", "--with", "--python", "--only-binary", "--no-binary"),
)


@dataclass
class Declared:
    """`runner` and each of `before` are commands. `requirements` are arguments for pip."""

    script: Script = field(default_factory=lambda: Script("", ()))
    runner: Command = ()
    before: list[Command] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    requirements: list[Command] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)


def read(project: ProjectFiles) -> Declared:
    """What the first script that runs the tests says. It is empty if no script does."""
    for script in scripts(project):
        found = Declared(script, env=dict(script.env))
        for command in [*script.before, *script.commands]:
            assignments, words = _without_assignments(command)
            _note_installs(project, words, found)
            if runner := runners.recognise(project, words):
                found.runner = runner
                found.env = _for_tests({**found.env, **assignments})
                found.before = [it for it in script.before if _builds(it)]
                return found
            if not words:
                found.env |= assignments
    return Declared()


def _without_assignments(command: Command) -> tuple[dict[str, str], Command]:
    words, assignments = list(command[command[0] in ("env", "export") :]), {}
    while words and (found := re.fullmatch(r"(\w+)=(.*)", words[0])):
        assignments[found[1]] = found[2]
        del words[0]
    return assignments, words


def _for_tests(env: dict[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in env.items()
        if re.fullmatch(r"[A-Z_][A-Z\d_]*", name) and not _NOT_FOR_TESTS.search(name)
        if value and not re.search(r"[{$\n]", value)
    }


def _builds(command: Command) -> bool:
    is_aside = {*_INSTALLERS, "coverage", "-c", "--version", "-"}.intersection(command)
    return not is_aside and not re.search(r"[{$]", "".join(command))


def _note_installs(project: ProjectFiles, words: Command, found: Declared) -> None:
    words = words[2:] if list(words[1:2]) == ["-m"] else words
    if not (words and posixpath.basename(words[0]) in _INSTALLERS):
        return
    is_pip = "install" in words and words[0] not in ("poetry", "pdm")
    for option, value in _options(words[words.index("install") + 1 :] if is_pip else words[1:]):
        if option in ("--extra", "--extras", "-E"):
            found.extras += re.findall(r"[\w.-]+", value)
        elif option in ("--group", "-G") or (option == "--with" and words[0] == "poetry"):
            found.groups += value.split(",")
        elif option == "--all-extras":
            found.extras += project.table("pyproject.toml", "project", "optional-dependencies")
        elif not is_pip and option != "--with":
            continue
        elif option in ("-r", "-c", "--requirement", "--constraint"):
            if project.has(path := posixpath.normpath(value)):
                found.requirements.append(["-r" if option.strip("-")[0] == "r" else "-c", path])
        elif own := re.fullmatch(r"\./?\[(.*)\]", value):
            found.extras += re.findall(r"[\w.-]+", own[1])
        elif option in ("", "--with") and _is_from_index(value):
            found.requirements.append([value])


def _options(words: Command) -> Iterator[tuple[str, str]]:
    """Each option with its value, and each other word with '' for an option."""
    rest = iter(words)
    for word in rest:
        if word in _VALUED:
            yield word, next(rest, "")
        elif word.startswith("--"):
            yield word.partition("=")[::2]
        else:
            yield (word[:2], word[2:]) if word.startswith("-") else ("", word)


def _is_from_index(text: str) -> bool:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return False
    return not (requirement.url or _NOT_NEEDED.fullmatch(requirement.name))
