"""Says what Tab offers for an argument whose metavar does not."""

from argparse import Action
from collections.abc import Callable, Iterable

from holt.service.base import Service


def offer(argument: Action, source: Callable[[Service, str], Iterable[str]]) -> None:
    vars(argument)["source"] = source
