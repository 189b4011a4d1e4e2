"""tox's environments, from INI or TOML."""

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any

from holt_plugins.detection.project import ProjectFiles, items, parse_ini, table, texts
from holt_plugins.detection.scripts.script import Command, Script, installing, split

_MOST_ENVIRONMENTS = 500
_PYTHON = re.compile(r"py(3\.?\d*)?|3\.\d+")
_ASIDE = re.compile(
    r"main$|master$|latest|nightly|dev|min|old|low|pypy|py2|\dt$|lint|typ|mypy|doc|bench|release"
)
_CONDITION = re.compile(r"((?:[\w!,. -]|\{[\w!,. -]*\})+):\s+(.*)")
_PLAIN = {"toxinidir": ".", "tox_root": ".", "envpython": "python", "env_python": "python"}
_PLAIN |= {"/": "/", ":": ":", "envbindir": "", "env_bin_dir": ""}


def scripts(project: ProjectFiles) -> Iterator[Script]:
    for origin in ("tox.ini", "setup.cfg"):
        if "testenv" in project.text(origin):
            yield from _from_ini(origin, project.table(origin))
    yield from _from_toml("tox.toml", project.table("tox.toml"))
    yield from _from_toml("pyproject.toml", project.table("pyproject.toml", "tool", "tox"))


def _from_ini(origin: str, sections: Mapping[str, Mapping[str, str]]) -> Iterator[Script]:
    core = sections.get("tox") or sections.get("tox:tox", {})
    listed = _expand(core.get("envlist") or core.get("env_list", ""))
    usual = [it for it in listed if not any(map(_ASIDE.search, it.split("-")))]
    usual.sort(key=lambda name: not any(map(_PYTHON.fullmatch, name.split("-"))))
    for name in dict.fromkeys([*usual, "py", "test", "tests", "unit"]):
        lines = _Environment(sections, name).lines
        assignments = (line.partition("=") for line in lines("setenv", "set_env"))
        wanted = installing(
            lines("deps"), _commas(lines("extras")), _commas(lines("dependency_groups"))
        )
        yield Script(
            origin,
            [wanted, *split("\n".join(lines("commands")))],
            {key.strip(): value.strip() for key, _, value in assignments},
            before=split("\n".join(lines("commands_pre"))),
        )


class _Environment:
    """One environment of an INI file, with its conditions and substitutions resolved."""

    def __init__(self, sections: Mapping[str, Mapping[str, str]], name: str) -> None:
        self._sections = sections
        self._factors = set(name.split("-"))
        self._own = dict(sections.get("testenv", {}))
        for title, section in sections.items():
            if title.startswith("testenv:") and name in _expand(title.removeprefix("testenv:")):
                self._own.update(section)

    def lines(self, *spellings: str) -> list[str]:
        written = next((self._own[key] for key in spellings if key in self._own), "")
        return self._resolve(written, depth=3).splitlines()

    def _resolve(self, text: str, depth: int) -> str:
        def included(found: re.Match[str]) -> str:
            other = self._sections.get(found[1], {}).get(found[2], "")
            return self._resolve(other, depth - 1) if depth else ""

        kept = []
        for written in re.sub(r"\s+#.*", "", text).replace("\\\n", " ").splitlines():
            found = _CONDITION.fullmatch(written)
            if not found or any(map(self._holds, _expand(found[1]))):
                line = found[2] if found else written
                kept.append(re.sub(r"\{\[([^\]]+)\](\w+)\}", included, line, count=4))
        return "\n".join(filter(None, map(str.strip, _substitute("\n".join(kept)).splitlines())))

    def _holds(self, condition: str) -> bool:
        return all(
            (it.lstrip("!") in self._factors) != it.startswith("!") for it in condition.split("-")
        )


def _substitute(text: str) -> str:
    """Fill in the values that hold outside tox too. Others keep their braces."""
    text = re.sub(r"\{([\w/:]+)\}", lambda found: _PLAIN.get(found[1], found[0]), text)
    for _ in range(2):  # a default may hold another
        text = re.sub(r"\{(?:posargs|env:\w+)(?::([^{}]*))?\}", lambda found: found[1] or "", text)
    return text.replace(" []", "")


def _expand(names: str) -> list[str]:
    """The environments that a list such as `py3{10-12}-{a,b}, docs` stands for."""
    found: list[str] = []
    for name in re.findall(r"(?:\{[^{}]*\}|[^,\s{}])+", re.sub(r"#.*", "", names)):
        parts = re.split(r"\{(.*?)\}", name, flags=re.DOTALL)
        choices = [_choices(it) if n % 2 else [it] for n, it in enumerate(parts)]
        found += map("".join, itertools.islice(itertools.product(*choices), _MOST_ENVIRONMENTS))
    return found[:_MOST_ENVIRONMENTS]


def _choices(inside: str) -> list[str]:
    found: list[str] = []
    for choice in map(str.strip, inside.split(",")):
        span = re.fullmatch(r"(\d{1,3})-(\d{1,3})", choice)
        found += map(str, range(int(span[1]), int(span[2]) + 1)) if span else [choice]
    return found


def _commas(lines: list[str]) -> list[str]:
    return re.findall(r"[\w.-]+", " ".join(lines))


def _from_toml(origin: str, settings: dict[str, Any]) -> Iterator[Script]:
    if legacy := settings.get("legacy_tox_ini"):
        yield from _from_ini(origin, parse_ini(str(legacy)))
    base = table(settings, "env_run_base")
    for name in ("py", "test", "tests") if settings else ():
        own = {**base, **table(settings, "env", name)}
        lists = (_words(own.get(key)) for key in ("deps", "extras", "dependency_groups"))
        env = {key: _substitute(str(value)) for key, value in table(own, "set_env").items()}
        commands = [installing(*lists), *_commands(own.get("commands"))]
        yield Script(origin, commands, env, before=_commands(own.get("commands_pre")))


def _commands(written: Any) -> list[Command]:
    return [words for it in items(written) if (words := _words(it))]


def _words(written: Any) -> list[str]:
    """A TOML list, with the defaults of its placeholders."""
    parts = (texts(it.get("default") if isinstance(it, dict) else it) for it in items(written))
    return [word for part in parts for it in part if (word := _substitute(it))]
