"""The one way to read YAML: forgiving of how it was saved, exact about what is wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import voluptuous as vol
import yaml

from holt.errors import HoltError
from holt.files import read_up_to
from holt.parsing import yaml_syntax
from holt.text import decode, suggestion

MAX_BYTES = 1024 * 1024
MAX_VALUES = 50_000
MAX_DEPTH = 50
_MAX_EXPANDED_CHARACTERS = 4 * MAX_BYTES
_CUT_NUMBER = " (between braces a comma ends a number: write it with none)"
_MOST_REPORTED = 100
KeyPath = tuple[str | int, ...]


@dataclass
class YamlFile:
    """A file's data, with the line of each key.

    Every scalar is a string or None, so `1.10`, `no` and `on` keep their text. A schema
    converts those that are numbers or booleans.
    """

    path: Path
    data: Any = None
    warnings: list[str] = field(default_factory=list)
    _lines: dict[KeyPath, int] = field(default_factory=dict)
    _problems: list[tuple[int, str]] = field(default_factory=list)

    def check(self, schema: Any, value: Any, at: KeyPath = ()) -> Any:
        """Validate `value`, found at `at`. Return None after noting what is wrong with it."""
        try:
            return vol.Schema(self._drop_unknown(schema, value, at), extra=vol.REMOVE_EXTRA)(value)
        except vol.MultipleInvalid as invalid:
            for error in invalid.errors:
                keys: list[Any] = [
                    key.schema if isinstance(key, vol.Marker) else key for key in error.path
                ]
                self.complain((*at, *keys), _REWORDED.get(error.msg, error.msg))
            return None

    def complain(self, at: KeyPath, cause: str) -> None:
        self._problems.append((self._line(at), self._describe(at, cause)))

    def _complain_at(self, index: int, cause: str) -> None:
        self._problems.append((index + 1, f"{self.path.name}:{index + 1}: {cause}"))

    def warn(self, at: KeyPath, cause: str) -> None:
        self.warnings.append(self._describe(at, cause))

    def raise_problems(self, next_steps: str) -> None:
        if self._problems:
            lines = [text for _, text in sorted(set(self._problems))] + self.warnings
            if len(lines) > _MOST_REPORTED:
                lines[_MOST_REPORTED:] = [f"and {len(lines) - _MOST_REPORTED} more"]
            raise HoltError(f"invalid {self.path.name}", "\n".join(lines), next_steps)

    def _drop_unknown(self, schema: Any, value: Any, at: KeyPath) -> Any:
        """Warn of keys that a schema lacks, and treat a key with no value as absent."""
        if isinstance(schema, list) and len(schema) == 1 and isinstance(value, list):
            for index, item in enumerate(value):
                self._drop_unknown(schema[0], item, (*at, index))
        if isinstance(schema, dict) and isinstance(value, dict):
            known = {str(key): rule for key, rule in schema.items()}
            for key in list(value):
                if key not in known:
                    is_anchor_home = key.startswith(("x-", ".", "_"))
                    if not is_anchor_home and len(self.warnings) < _MOST_REPORTED:
                        is_cut = key.isdecimal() and value[key] is None
                        hint = _CUT_NUMBER if is_cut else suggestion(key, known)
                        self.warn((*at, key), f"unknown key, ignored{hint}")
                elif value[key] is None:
                    del value[key]
                else:
                    self._drop_unknown(known[key], value[key], (*at, key))
        return schema

    def _line(self, at: KeyPath) -> int:
        while at and at not in self._lines:
            at = at[:-1]
        return self._lines.get(at, 1)

    def _describe(self, at: KeyPath, cause: str) -> str:
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in at)
        return f"{self.path.name}:{self._line(at)}: {key[1:] or 'top level'}: {cause}"


_REWORDED = {
    "required key not provided": "this key is required",
    "expected dict": "expected indented `key: value` lines",
    "expected a dictionary": "expected indented `key: value` lines",
}


def read_yaml(path: Path) -> YamlFile:
    return parse_yaml(read_up_to(path, MAX_BYTES, path.name), path)


def parse_yaml(raw: bytes, path: Path) -> YamlFile:
    """Read YAML that came from elsewhere than a file. Errors call it by the name of `path`."""
    if len(raw) > MAX_BYTES:
        raise _too_big(path, f"It is larger than {MAX_BYTES // 1024} KiB.")
    document = YamlFile(path)
    text = yaml_syntax.tidy(decode(raw))
    try:
        _check_events(document, text)
        roots = [root for root in yaml.compose_all(text, _LOADER) if not root.tag.endswith(":null")]
    except yaml.YAMLError as error:
        raise HoltError(
            f"invalid {path.name}",
            yaml_syntax.explain(path.name, text, error),
            "Correct that line.",
        ) from error
    if len(roots) > 1:
        document._complain_at(
            roots[1].start_mark.line, "a second document starts here; remove `---`"
        )
    if roots:
        document.data = _Builder(document).build(roots[0], ())
    return document


_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def _check_events(document: YamlFile, text: str) -> None:
    """Composing recurses in C and forgets a bare `!`, so both are looked for in the flat events."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, _LOADER)):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH or count > 4 * MAX_VALUES:
            raise _too_complex(document.path)
        tag = getattr(event, "tag", None) or ""
        if event.start_mark and tag.startswith("!"):  # `! grep x` would quietly mean `grep x`
            cause = "`!` starts a YAML tag, which holt does not read: put the value in quotes"
            document._complain_at(event.start_mark.line, cause)


def _too_big(path: Path, why: str) -> HoltError:
    return HoltError(f"{path.name} is too large", why, "Make it smaller, or check the path.")


def _too_complex(path: Path) -> HoltError:
    return _too_big(
        path,
        f"With its aliases expanded it has over {MAX_VALUES:,} values, {MAX_DEPTH} levels "
        f"or {_MAX_EXPANDED_CHARACTERS >> 20} MiB of text.",
    )


class _Builder:
    def __init__(self, document: YamlFile) -> None:
        self._document = document
        self._values = 0
        self._characters = 0

    def build(self, node: yaml.Node, at: KeyPath) -> Any:
        self._count(node, len(at))
        self._document._lines.setdefault(at, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*at, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            built = {}
            for key, (key_node, value) in self._pairs(node, at, len(at)).items():
                self._document._lines[(*at, key)] = key_node.start_mark.line + 1
                built[key] = self.build(value, (*at, key))
            return built
        if not getattr(node, "style", None) and node.value.startswith(("“", "‘", "„")):
            self._document.warn(at, "curly quotes do not quote, and are read as part of the text")
        return None if node.tag.endswith(":null") else node.value

    def _count(self, node: yaml.Node, depth: int) -> None:
        self._values += 1
        self._characters += len(node.value)
        is_long = self._characters > _MAX_EXPANDED_CHARACTERS
        if is_long or self._values > MAX_VALUES or depth > MAX_DEPTH:
            raise _too_complex(self._document.path)

    def _pairs(self, node: yaml.Node, at: KeyPath, depth: int) -> Mapping[str, Sequence[yaml.Node]]:
        """A mapping's keys with `<<` merged in. Its own keys win, then the earlier merges."""
        own: dict[str, Sequence[yaml.Node]] = {}
        merged: dict[str, Sequence[yaml.Node]] = {}
        for key, value in node.value:
            self._count(key, depth)
            if key.tag.endswith(":merge"):
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    self._count(source, depth)
                    if isinstance(source, yaml.MappingNode):
                        for name, pair in self._pairs(source, at, depth + 1).items():
                            merged.setdefault(name, pair)
                    else:
                        self._document.complain(at, "`<<` takes a mapping")
            elif not isinstance(key, yaml.ScalarNode):
                self._document.complain(at, "a key must be plain text")
            elif key.value in own:
                self._document._lines[(*at, key.value)] = key.start_mark.line + 1
                first = own[key.value][0].start_mark.line + 1
                self._document.complain((*at, key.value), f"duplicate key, also on line {first}")
            else:
                own[key.value] = (key, value)
        return {**own, **{key: pair for key, pair in merged.items() if key not in own}}
