"""`export` and `import`: an instance's record as JSON Lines."""

import contextlib
import io
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from typing import Any, cast

from holt.api import Command, ShowOne, UsageError


class Export(Command):
    """Write an instance's workflows, artefacts and events to stdout, as JSON Lines.

    Commits are not in it: they are in your repository and in the instance's store.git.
    """

    topic = "instances and their data"
    examples = (
        "holt export > record.jsonl",
        "holt export --name default-2 | gzip > record.jsonl.gz",
    )
    uses_instance = True

    def take_action(self, parsed_args: Namespace) -> None:
        from holt.service import transfer

        export = transfer.export(self.context.service(parsed_args.name))
        if isinstance(self.app.stdout, io.TextIOWrapper):  # PYTHONUNBUFFERED costs a write a line
            self.app.stdout.reconfigure(write_through=False)
        self.app.stdout.writelines(line + "\n" for line in export)
        self.app.stdout.flush()
        counts = export.counts
        self.say(f"✓ Exported workflows: {counts['workflow']}, artefacts: {counts['artefact']}")


class Import(ShowOne):
    """Read what `export` wrote into an instance that holds no other records.

    The whole file is checked first. Running workflows arrive cancelled, for `resume`.
    """

    topic = "instances and their data"
    examples = ("holt import record.jsonl", "holt export --name old | holt import --name new -")
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "file", metavar="FILE", nargs="?", default="-", help="the export, or - (stdin)"
        )

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        from holt.service import transfer

        service = self.context.service(parsed_args.name)
        name, source = (
            service.instance.name,
            "stdin" if parsed_args.file == "-" else parsed_args.file,
        )
        with self._opened(parsed_args.file) as file:
            imported = transfer.load(service, file, source)
        added = imported.added
        self.say(f"✓ Imported into '{name}'" if any(added.values()) else "There was nothing new.")
        if imported.cancelled:
            self.say("What was running is now cancelled. To continue one:\n  holt resume ID")
        return ("instance", "workflows", "artefacts", "events"), (name, *added.values())

    @contextlib.contextmanager
    def _opened(self, path: str) -> Iterator[io.BufferedReader]:
        if path != "-":
            with open(path, "rb") as file:
                yield file
        elif self.app.stdin.isatty():
            raise UsageError("no export to read", "Name a file, or pipe one in.", self.examples[0])
        else:
            reader = io.BufferedReader(cast(Any, self.app.stdin).buffer)
            try:
                yield reader
            finally:
                reader.detach()  # stdin stays open
