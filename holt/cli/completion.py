"""What Tab offers, in holt's shell and in bash alike."""

import argparse
import glob
import itertools
import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from holt.service.base import Service
from holt.service.ids import artefact_ids, workflow_ids

if TYPE_CHECKING:
    from holt.cli.app import HoltApp

#: Lists an argument's values that start with a prefix. It is the attribute `source` of its action.
Source = Callable[[Service, str], Iterable[str]]
_PATH_WORDS = ("FILE", "PATH", "DIR", "FOLDER", "PLAN")


def completions(app: "HoltApp", words: list[str], prefix: str) -> list[str]:
    """The words that may follow `words` and that start with `prefix`."""
    try:
        found = set(_candidates(app, words, prefix))
    except Exception:  # a stopped instance or a broken plugin has nothing to offer
        found = set()
    finally:
        app.context._end_command()
    return sorted(word for word in found if word.startswith(prefix) and word.isprintable())


def _candidates(app: "HoltApp", words: list[str], prefix: str) -> Iterable[str]:
    words = list(itertools.dropwhile(lambda word: word.startswith("-"), words))
    if not words and prefix.startswith("-"):
        return _flags(app.parser)
    named = words[1:] if words[:1] == ["help"] else words
    names = (name.split() for name in app.command_manager.commands)
    following = [name[len(named)] for name in names if name[:-1][: len(named)] == named]
    if named is not words or not app.command_manager.name_in(words):
        return following
    _, parser, arguments = app.build_command(words)
    flags = parser._option_string_actions
    flag, equals, value = prefix.partition("=")
    if equals and flag in flags:
        return (f"{flag}={it}" for it in _values(app, flags[flag], arguments, value))
    action = _expected(parser, arguments)
    if action is None or (prefix.startswith("-") and not action.option_strings):
        return [*following, *_flags(parser)]
    return [*following, *_values(app, action, arguments, prefix)]


def _flags(parser: argparse.ArgumentParser) -> list[str]:
    actions = parser._option_string_actions.items()
    return [flag for flag, it in actions if flag.startswith("--") and it.help != argparse.SUPPRESS]


def _expected(parser: argparse.ArgumentParser, arguments: list[str]) -> argparse.Action | None:
    """The flag or positional argument that the next word would be the value of."""
    flag, given = None, 0
    for word in arguments:
        if word.startswith("-") and not flag:
            action = parser._option_string_actions.get(word)
            flag = action if action and action.nargs != 0 else None
        else:
            flag, given = None, given + (flag is None)
    return flag or next(iter(parser._get_positional_actions()[given:]), None)


def _values(
    app: "HoltApp", action: argparse.Action, arguments: list[str], prefix: str
) -> Iterable[str]:
    if action.choices:
        return map(str, action.choices)
    metavar = str(action.metavar or action.dest).upper()
    source: Source | None = vars(action).get("source")
    service = app.context.service(_instance_named(arguments))
    if source:
        return source(service, prefix)
    if "--name" in action.option_strings:
        return (instance.name for instance in app.context.resolver.instances())
    if metavar == "ID":
        return workflow_ids(service, prefix) or artefact_ids(service, prefix)
    return _paths(prefix) if metavar.endswith(_PATH_WORDS) else ()


def _instance_named(arguments: list[str]) -> str | None:
    words = [part for word in arguments for part in word.split("=", 1)]
    pairs = itertools.pairwise(words)
    return next((value for flag, value in pairs if flag in ("-n", "--name")), None)


def _paths(prefix: str) -> list[str]:
    return [path + "/" * os.path.isdir(path) for path in glob.glob(glob.escape(prefix) + "*")]
