"""`gc`: frees the space that finished work has left behind."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from holt.api import Lister
from holt.errors import EXIT_FAILED
from holt_plugins.commands.filters import limit


class Gc(Lister):
    """Remove idle checkouts, stray containers, and old refs, images, logs and caches.

    An old workflow's branch and refs leave your repository, and stay in Holt's store.
    Whatever may be the last copy of some work is kept, and listed with the reason.
    """

    topic = "instances and their data"
    examples = ("holt gc --dry-run", "holt gc --older-than 3")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="list it, and remove nothing")
        parser.add_argument(
            "--older-than",
            type=limit,
            default=14,
            metavar="DAYS",
            help="the age at which refs, images, logs and caches go (default: 14)",
        )
        parser.add_argument(
            "-n", "--name", help="only this instance's files and refs (default: all)"
        )

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Any]]:
        from holt.service import gc

        service = self.context.service(parsed_args.name)
        rows: list[list[Any]] = []
        freed = 0
        for it in gc.collect(service, parsed_args.older_than, dry_run=parsed_args.dry_run):
            rows.append([it.kind, it.name, it.size, it.action, it.reason])
            if it.action == gc.FAILED:
                self.exit_code = EXIT_FAILED
            elif it.action != gc.KEPT:
                freed += it.size or 0
        verb = "Would free" if parsed_args.dry_run else "Freed"
        self.say(f"✓ {verb} {_in_units(freed)}" if rows else "✓ There is nothing to remove")
        if parsed_args.formatter != "table" or "bytes" in parsed_args.columns:
            return ("kind", "name", "bytes", "action", "reason"), rows
        shown = ([*row[:2], _in_units(row[2]), *row[3:]] for row in rows)
        return ("kind", "name", "size", "action", "reason"), shown


def _in_units(size: float | None) -> str:
    if size is None:
        return ""
    for unit in ("B", "kB", "MB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.1f} GB"
