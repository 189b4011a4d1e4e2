"""Tells from a failed command's output where the fault lies."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from holt.config.model import Agent
from holt.jobs.sandbox import Capabilities
from holt.workspace.repository import Workspace

CONFIG, SANDBOX, PROJECT, NETWORK = "holt.yml", "sandbox", "project", "network"
_WHO = {
    CONFIG: "holt.yml is at fault (if `init` wrote it, Holt guessed wrong)",
    SANDBOX: "The sandbox is at fault",
    PROJECT: "The project is at fault",
    NETWORK: "The network is at fault",
}
_MOST_CLUES = 200
_NO_PROGRAM = re.compile(
    r"(?m)([\w.+-]+)['’]?: (?:command )?not found$"
    r"|(?:execvp|env:|make:) ['‘]?([\w.+-]+)['’]?: No such"
    r"|No such file or directory: '([\w+-]+)'|spawn(?:Sync)? ([\w+-]+) ENOENT"
)
_NO_MODULE = re.compile(r"No module named '?([\w.]+)|Cannot find (?:module|package) '(@?\w[^']*)'")
_NO_FILE = re.compile(r"(?m)^.*(?:No such file|ENOENT|FileNotFound|does not exist|cannot open).*$")
_NO_VARIABLE = re.compile(
    r"KeyError: '([A-Z_\d]+)'"
    r"|\b([A-Z][A-Z_\d]+)\W{1,3}(?:\w+ ){0,4}(?:not set|unbound|be set|unset)"
)
_OFFLINE = re.compile(
    r"failure in name resolution|Could not resolve host|Network is unreachable|EAI_AGAIN|ENOTFOUND"
    r"|Name or service not known|ENETUNREACH|UnknownHostException"
)
_NO_SERVER = re.compile(r"Connection refused|ECONNREFUSED|Is the server running")
_READ_ONLY = re.compile(r"Read-only file system|EROFS")
_WRONG_COMMAND = re.compile(
    r"no tests ran|NO TESTS RAN|unrecognized arguments|No rule to make target|Missing script"
    r"|fixture '.+' not found|ImproperlyConfigured|Unknown config option|not natively supported"
    r"|file or directory not found|can't open file|requires a different Python|can't cd to"
)
_BROKEN_SOURCE = re.compile(r"SyntaxError|IndentationError|TOMLDecodeError|EJSONPARSE|\d: error\b")
_UNSURE = "If it passes in a fresh clone outside Holt, compare the two:\n  holt doctor --unconfined"


class Fault(NamedTuple):
    """Where the fault lies, the sign that shows it, and what to do."""

    place: str
    sign: str
    fix: str

    def __str__(self) -> str:
        return f"{_WHO[self.place]}: {self.sign}."


@dataclass(frozen=True)
class Failure:
    """`output` is from a run of `agent` on HEAD, which ended in `setup` if `in_setup`."""

    output: str
    agent: Agent
    workspace: Workspace
    in_setup: bool = False

    def fault(self) -> Fault:
        """The first fault that the output has a sign of. With none, the command's verdict holds."""
        for fault in (*self._of_sandbox(), *self._of_network(), *self._of_config()):
            return fault
        if self.in_setup and not _BROKEN_SOURCE.search(self.output):
            fix = f"Make `setup` do what a newcomer would in a fresh clone.\n{_UNSURE}"
            return Fault(CONFIG, "`setup` fails, with no sign that the sandbox is why", fix)
        what = "does not build" if self.in_setup else "fails this check"
        fix = "Mend it and commit, unless making it pass is your goal: until then it sends back\n"
        known = "" if self.in_setup else " `known_failures: base` lets its failures through.\n"
        return Fault(PROJECT, f"HEAD {what}", f"{fix}every attempt.{known or ' '}{_UNSURE}")

    def _of_sandbox(self) -> Iterator[Fault]:
        for name in self._named(_NO_VARIABLE):
            if name in os.environ and name not in self.agent.environment:
                fix = f"Give {self.agent.name} `environment: [{name}]`."
                yield Fault(SANDBOX, f"jobs do not get your variable {name}", fix)
        capabilities = Capabilities.of(self.agent.sandbox)
        if not capabilities.isolates:
            return
        cure = "Choose an `image` that has it." if capabilities.needs_image else ""
        for name in self._named(_NO_PROGRAM):
            if (found := shutil.which(name)) and not self._is_in_virtualenv(found):
                fix = cure or f"Add the folder that {found} is installed in to `mounts`."
                yield Fault(SANDBOX, f"it does not have your {name}", fix)
        for path in self._missing_files():
            if os.path.isabs(path) and os.path.exists(path) and not self._is_system(path):
                fix = cure or f"Add {path} to `mounts`."
                yield Fault(SANDBOX, f"it does not show {path}", fix)
        is_offline = not self.in_setup and self.agent.network != "full"
        if is_offline and _OFFLINE.search(self.output):
            fix = f"List the hosts that it needs under {self.agent.name}'s `network`."
            yield Fault(SANDBOX, "it has no network", fix)
        if is_offline and _NO_SERVER.search(self.output):
            fix = "Start the server in the gate's `command`, or list its port under `network`."
            yield Fault(SANDBOX, "it does not reach the servers on this machine", fix)
        if _READ_ONLY.search(self.output):
            fix = "Have the command write to the checkout, HOME or /tmp."
            yield Fault(SANDBOX, "the system's folders and `mounts` are read-only in it", fix)

    def _of_network(self) -> Iterator[Fault]:
        if self.in_setup and _OFFLINE.search(self.output):  # no rule of Holt's binds it on HEAD
            fix = f"Check the host's name, and your connection, VPN or proxy.\n{_UNSURE}"
            yield Fault(NETWORK, "`setup` cannot reach a host that it needs", fix)

    def _of_config(self) -> Iterator[Fault]:
        git = self.workspace._git
        for path in self._missing_files():
            local = os.path.normpath(path.removeprefix("/workspace/"))
            is_inside = not local.startswith(("/", ".."))
            is_there = is_inside and os.path.isfile(self.workspace.root / local)
            if is_there and git.maybe("ls-files", "--", f":(literal){local}") == "":
                fix = "Commit it, make it in `setup`, or name it under `copy`."
                yield Fault(CONFIG, f"you have {local}, but git does not, and so no job does", fix)
        for name in self._named(_NO_PROGRAM):
            fix = "Install it in `setup`, or correct the command."
            yield Fault(CONFIG, f"nothing installs {name}", fix)
        for name in self._named(_NO_MODULE):
            package, dot, _ = name.partition(".")
            is_own = git.maybe("ls-files", "--", f":(glob)**/{package}/__init__.py")
            if not (dot and is_own):  # a part of its own package that the project lacks
                yield Fault(CONFIG, f"`setup` does not install {name}", "Add it to `setup`.")
        if found := _WRONG_COMMAND.search(self.output):
            fix = "Write the commands that you would run in a fresh clone."
            yield Fault(CONFIG, f'its commands do not suit the project ("{found[0]}")', fix)

    def _named(self, pattern: re.Pattern[str]) -> list[str]:
        found = (name for it in pattern.finditer(self.output) for name in it.groups() if name)
        return list(dict.fromkeys(found))[:_MOST_CLUES]

    def _missing_files(self) -> list[str]:
        lines = "\n".join(_NO_FILE.findall(self.output))
        return list(dict.fromkeys(re.findall(r"[\w./-]*\w", lines)))[:_MOST_CLUES]

    @staticmethod
    def _is_in_virtualenv(program: str) -> bool:
        return (Path(program).parent.parent / "pyvenv.cfg").exists()

    @staticmethod
    def _is_system(path: str) -> bool:
        """Such a path is that of the program which complains, not of what it misses."""
        return path.startswith(("/usr/", "/bin/"))


def by_comparison(fault: Fault, *, passes_unconfined: bool) -> Fault:
    """What a second run, with no sandbox, makes of the fault that the output suggested."""
    if passes_unconfined:
        usual = "Give the job what it misses, with `mounts`, `network` or another `image`."
        fix = fault.fix if fault.place == SANDBOX else usual
        return Fault(SANDBOX, "the same commands pass with no sandbox", fix)
    if fault.place == SANDBOX and "variable" not in fault.sign:
        return Fault(PROJECT, "it fails with no sandbox too", "Mend it, and commit.")
    fix = fault.fix.removesuffix(_UNSURE).strip()
    return Fault(fault.place, f"{fault.sign}, with no sandbox too", fix)
