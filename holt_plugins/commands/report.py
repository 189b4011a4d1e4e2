"""`report`: one workflow as a page to look at."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from holt.api import ShowOne


class Report(ShowOne):
    """Write a workflow's report: one HTML file that needs nothing else."""

    topic = "looking closer"
    examples = ("holt report 3f2a9c1e", "holt report 3f2a9c1e --out report.html")
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", metavar="ID", help="the workflow, or a prefix of its ID")
        parser.add_argument(
            "-o",
            "--out",
            type=Path,
            metavar="FILE",
            help="where to write it (default: the instance's folder, so your tree stays clean)",
        )

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        from holt.service import results, workflows
        from holt_plugins.report.page import render

        service = self.context.service(parsed_args.name)
        workflow_id = workflows.find(service, parsed_args.id).id
        name = f"holt-{workflow_id[:8]}.html"
        path = (parsed_args.out or results.reports_folder(service)).resolve()
        path = path / name if path.is_dir() else path
        path.write_text(render(service, workflow_id), encoding="utf-8")
        self.say(f"✓ Open {path.as_uri()}")
        return ("workflow_id", "path"), (workflow_id, str(path))
