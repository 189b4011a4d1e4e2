"""`doctor`: finds what would make a workflow fail, before it costs anything."""

import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from holt.api import Lister
from holt.errors import EXIT_FAILED
from holt.service.doctor.findings import FAILED, OK, SKIPPED, WARNING, Finding
from holt.text import for_stream
from holt_plugins.views.terminal import app_of, console_for, styled

_MARKS = {OK: "✓", WARNING: "⚠", FAILED: "✗", SKIPPED: "-"}


class Doctor(Lister):
    """Check git, Redis, the sandboxes, holt.yml, the agents, setup and the checks.

    Setup and the checks really run, on HEAD. No model is called. It exits 1 if anything failed.
    """

    topic = "everyday commands"
    examples = ("holt doctor", "holt doctor -f json")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--unconfined",
            action="store_true",
            help="run a setup or check that fails again with no sandbox, to see if that is why",
        )

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Any]]:
        from holt.service.doctor.examination import examine

        self._is_report = parsed_args.formatter == "table" and not parsed_args.columns
        findings = []
        service, plugins = self.context.service(), app_of(self).plugin_problems()
        for finding in examine(service, plugins, unconfined=parsed_args.unconfined):
            findings.append(finding)
            if self._is_report:
                self._print(finding)
        if failures := sum(finding.status == FAILED for finding in findings):
            self.exit_code = EXIT_FAILED
        self.say(f"\n✗ {failures} of {len(findings)} failed" if failures else "\n✓ Ready")
        return Finding._fields, findings

    def produce_output(
        self, parsed_args: Namespace, column_names: Sequence[str], data: Iterable[Any]
    ) -> int:
        return 0 if self._is_report else super().produce_output(parsed_args, column_names, data)

    def _print(self, finding: Finding) -> None:
        stdout = self.app.stdout
        first, _, rest = finding.detail.partition("\n")
        console_for(stdout).print(
            styled(f"{_MARKS[finding.status]} {finding.check}: {first}", stdout), soft_wrap=True
        )
        for text in filter(None, (rest, finding.fix and f"Fix: {finding.fix}")):
            print(for_stream(textwrap.indent(text, "    "), stdout), file=stdout, flush=True)
