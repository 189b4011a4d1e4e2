"""Which values are secret, and how they are taken out of whatever holt stores or prints."""

import contextlib
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, Self, TypeVar
from urllib.parse import quote, unquote

from holt import plugins
from holt.config.model import Agent, expand_environment, host_variables
from holt.errors import HoltError
from holt.replacer import Replacer
from holt.text import from_bytes, to_bytes

T = TypeVar("T")

# A shorter value turns up by chance, and redacting it would only mangle text.
SHORTEST = 8
SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASS|PASSWD|PASSWORD|PASSPHRASE|CREDENTIALS?|AUTH|COOKIE|DSN|WEBHOOK|_PAT)"
    r"(_|$)",
    re.IGNORECASE,
)
_SETTING_NAME = re.compile(
    r"(^|_)(HOME|PATH|DIR|USER|NAME|EMAIL|LANG|LOCALE|TZ|TERM|MODEL|REGION|ENV|VERSION|HOST"
    r"|BRANCH|SHA|REPO|REPOSITORY|PROJECT|OPTS|OPTIONS|FLAGS)$|^(LC_\w+|NO_PROXY)$",
    re.IGNORECASE,
)
_URL = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_IN_A_URL = re.compile(
    r"://[^/\s:@]*:([^/\s]+)@|://([^/\s:@]{20,})@|[?&][\w-]*(?:key|token|secret|password|sig)=([^&\s]+)",
    re.IGNORECASE,
)
_WORD_OR_NUMBER = re.compile(r"[A-Za-z][a-z]{,11}|[\d.]{1,12}")
_PLACEHOLDERS = {"password", "postgres", "changeme", "placeholder", "disabled", "undefined"}


class Secrets:
    """A set of secret values, and their redaction.

    Each value is replaced by `[redacted:NAME]`, also in the forms that JSON and URLs give it.
    """

    def __init__(self) -> None:
        self._names: dict[bytes, str] = {}

    @classmethod
    def of(
        cls,
        agents: Iterable[Agent],
        environ: Mapping[str, str],
        in_use: Collection[str] | None = None,
    ) -> Self:
        """The secrets of a whole team.

        One agent's secret is kept from all: they read each other's work. `in_use` names the
        variables that the team uses, and spares importing its drivers to ask.
        """
        found, team = cls(), list(agents)
        unexplained = set(in_use or ()).difference(*map(host_variables, team))
        for agent in team:
            for name in credentials_of(agent) if in_use is None else sorted(unexplained):
                found._add_variable(name, environ.get(name, ""), is_secret=True)
            for name in sorted(host_variables(agent)):
                value = environ.get(name, "")
                given_as = [
                    key for key, text in agent.environment.items() if text.strip("${}") == name
                ]
                is_named = any(map(SECRET_NAME.search, [name, *given_as]))
                found._add_variable(name, value, is_named or not _is_setting(name, value))
        # The rest reaches `setup`, or an agent with no sandbox. It must look the part.
        for name, value in environ.items():
            is_random = len(value) >= 16 and re.search(r"\d", value)
            found._add_variable(name, value, bool(is_random and SECRET_NAME.search(name)))
        return found

    @property
    def is_empty(self) -> bool:
        return not self._names

    def add(self, name: str, value: str) -> None:
        value = value.strip()
        if len(value) < SHORTEST or value.lower() in _PLACEHOLDERS:
            return
        forms = dict.fromkeys(map(to_bytes, _forms(value)), name)
        self._names = {**forms, **self._names}  # a new table: another thread may be reading

    def redact(self, value: T) -> T:
        """Text, bytes, or lists and mappings of them. Anything else comes back as it is."""
        result: Any = value
        if isinstance(value, bytes) and self.found_in(value):
            result = self.stream().whole(value)
        elif isinstance(value, str) and self.found_in(data := to_bytes(value)):
            result = from_bytes(self.stream().whole(data))
        elif isinstance(value, Mapping):
            result = {self.redact(key): self.redact(item) for key, item in value.items()}
        elif isinstance(value, list | tuple):
            result = [self.redact(item) for item in value]
        return result  # type: ignore[no-any-return]

    def stream(self) -> Replacer:
        return Replacer({form: f"[redacted:{name}]".encode() for form, name in self._names.items()})

    def found_in(self, data: bytes) -> set[bytes]:
        return {form for form in self._names if form in data}

    def found_across(self, chunks: Iterable[bytes]) -> set[bytes]:
        overlap, before, found = max(map(len, self._names), default=1), b"", set[bytes]()
        for chunk in chunks:
            found |= self.found_in(data := before + chunk)
            before = data[-overlap:]
        return found

    def only(self, forms: Iterable[bytes]) -> "Secrets":
        chosen = Secrets()
        chosen._names = {form: self._names[form] for form in forms}
        return chosen

    def names_of(self, forms: Iterable[bytes]) -> list[str]:
        return sorted({self._names[form] for form in forms})

    def _add_variable(self, name: str, value: str, is_secret: bool) -> None:
        if is_secret and not _is_path(value):
            self.add(name, value)
        for groups in _IN_A_URL.findall(value):
            self.add(name, unquote("".join(groups)))
            self.add(name, "".join(groups))


def sandbox_environment(agent: Agent, environ: Mapping[str, str]) -> dict[str, str]:
    """An agent's `environment`, less its driver's keys: `setup` and bid scripts get this too."""
    withheld = set(credentials_of(agent))
    variables = expand_environment(agent, environ)
    return {name: value for name, value in variables.items() if name not in withheld}


def credentials_of(agent: Agent) -> list[str]:
    """The host's variables that may hold an agent's key."""
    with contextlib.suppress(HoltError):  # a driver that cannot load fails its own jobs only
        driver = plugins.load(plugins.DRIVERS, agent.driver)
        named = agent.options.get(getattr(driver, "credential_option", ""))
        return [*driver.credentials, *([named] if named else [])]
    return []


def _is_setting(name: str, value: str) -> bool:
    return bool(_SETTING_NAME.search(name) or _URL.match(value) or _WORD_OR_NUMBER.fullmatch(value))


def _is_path(value: str) -> bool:
    return value.startswith("/") and os.path.exists(value.partition(":")[0])


def _forms(value: str) -> Iterator[str]:
    yield value
    yield json.dumps(value)[1:-1]
    yield json.dumps(value, ensure_ascii=False)[1:-1]
    yield quote(to_bytes(value), safe="")
    # A private key is often printed indented, or with other line endings.
    if "\n" in value:
        yield from re.findall(r"^[A-Za-z0-9+/=]{32,}(?=\r?$)", value, re.MULTILINE)
