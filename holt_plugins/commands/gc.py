"""`gc`: frees the space that finished work has left behind."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from holt.api import HoltError, Lister
from holt.errors import EXIT_FAILED
from holt_plugins.commands.filters import limit

if TYPE_CHECKING:
    from holt_plugins.housekeeping.leftovers import Leftover

_REMOVED, _WOULD_REMOVE, _KEPT, _FAILED = "removed", "would remove", "kept", "failed"


class Gc(Lister):
    """Remove idle checkouts, stray containers, and old logs and caches.

    Whatever may be the last copy of some work is kept, and listed with the reason.
    """

    examples = ("holt gc --dry-run", "holt gc --older-than 3")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="list it, and remove nothing")
        parser.add_argument(
            "--older-than",
            type=limit,
            default=14,
            metavar="DAYS",
            help="the age at which logs and caches go (default: 14)",
        )
        parser.add_argument("-n", "--name", help="only this instance's files (default: all)")

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Any]]:
        rows: list[list[Any]] = []
        freed = 0
        for leftover in self._find(parsed_args):
            action, reason = _settle(leftover, parsed_args.dry_run)
            rows.append([leftover.kind, leftover.name, leftover.size, action, reason])
            if action == _FAILED:
                self.exit_code = EXIT_FAILED
            elif action != _KEPT:
                freed += leftover.size or 0
        verb = "Would free" if parsed_args.dry_run else "Freed"
        self.say(f"✓ {verb} {_in_units(freed)}" if rows else "✓ There is nothing to remove")
        if parsed_args.formatter != "table" or "bytes" in parsed_args.columns:
            return ("kind", "name", "bytes", "action", "reason"), rows
        shown = ([*row[:2], _in_units(row[2]), *row[3:]] for row in rows)
        return ("kind", "name", "size", "action", "reason"), shown

    def _find(self, parsed_args: Namespace) -> Iterator["Leftover"]:
        from holt_plugins.housekeeping import leftovers

        cutoff = time.time() - parsed_args.older_than * leftovers.DAY
        if parsed_args.name:
            yield from leftovers.of_instance(self.context.instance_for(parsed_args.name), cutoff)
            return
        yield from leftovers.in_docker()  # first, since a container may still write to a checkout
        for instance in self.context.resolver.instances():
            yield from leftovers.of_instance(instance, cutoff)
        yield from leftovers.of_runs(cutoff)


def _settle(leftover: "Leftover", dry_run: bool) -> tuple[str, str | None]:
    if leftover.kept_because:
        return _KEPT, leftover.kept_because
    if dry_run:
        return _WOULD_REMOVE, None
    try:
        leftover.remove()
    except HoltError as error:
        return _FAILED, f"{error.title}: {error.explanation}"
    except OSError as error:
        return _FAILED, str(error)
    return _REMOVED, None


def _in_units(size: float | None) -> str:
    if size is None:
        return ""
    for unit in ("B", "kB", "MB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.1f} GB"
