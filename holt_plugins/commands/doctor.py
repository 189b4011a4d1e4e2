"""`doctor`: finds what would make a workflow fail, before it costs anything."""

import contextlib
import tempfile
import textwrap
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from holt.api import Config, HoltError, Lister, Workspace
from holt.errors import EXIT_FAILED
from holt.text import for_stream
from holt.workspace.scaffold import split_changes
from holt_plugins.commands.terminal import console_for, styled
from holt_plugins.housekeeping.findings import FAILED, OK, SKIPPED, WARNING, Finding, from_error

_MARKS = {OK: "✓", WARNING: "⚠", FAILED: "✗", SKIPPED: "-"}


class Doctor(Lister):
    """Check git, Redis, the sandboxes, holt.yml, the agents, setup and the checks.

    Setup and the checks really run, on HEAD. No model is called. It exits 1 if anything failed.
    """

    examples = ("holt doctor", "holt doctor -f json")

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Any]]:
        self._is_report = parsed_args.formatter == "table" and not parsed_args.columns
        findings = []
        for finding in self._examine():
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

    def _examine(self) -> Iterator[Finding]:
        from holt_plugins.housekeeping import machine

        yield (git := machine.check_git())
        yield machine.check_redis()
        yield self._check_plugins()
        if git.status == FAILED:
            return
        with contextlib.ExitStack() as held:
            config = Config()
            try:
                workspace = self.context.workspace
                yield _check_repository(workspace)
            except HoltError as error:
                yield from_error("repository", error)
                workspace = Workspace(Path(held.enter_context(tempfile.TemporaryDirectory())))
                workspace._git("init", "--quiet")  # the sandboxes can be tried all the same
            else:
                config, finding = _check_config(workspace.root)
                yield finding
                yield from machine.check_instances(self.context.resolver, workspace.root)
            try:
                yield from self._try_jobs(workspace, config)
            except HoltError as error:
                yield from_error("jobs", error)

    def _check_plugins(self) -> Finding:
        from holt import plugins
        from holt_plugins.commands.plugins import examine

        entries = [entry for group in plugins.NOUNS for entry in plugins.declared(group)]
        if broken := [entry.name for entry in entries if examine(self._holt, entry).problem]:
            fix = "See why, then repair or uninstall their packages:\n  holt plugins"
            return Finding("plugins", WARNING, f"cannot use {', '.join(broken)}", fix)
        return Finding("plugins", OK, f"all {len(entries)} load")

    def _try_jobs(self, workspace: Workspace, config: Config) -> Iterator[Finding]:
        from holt.jobs.runner import JobRunner
        from holt_plugins.housekeeping.trials import Trials
        from holt_plugins.runner.scratch import scratch_folder

        with scratch_folder(workspace.root) as folder:
            runner = JobRunner(workspace, folder, folder.name)
            try:
                yield from Trials(runner, config, self.say).run()
            finally:
                with contextlib.suppress(HoltError):  # one that cannot run has started nothing
                    runner.reap()


def _check_repository(workspace: Workspace) -> Finding:
    workspace._git("rev-parse", "--git-dir")  # git may refuse a folder that looks fine to us
    changes, from_init = split_changes(workspace)  # as `forage` sees them
    if changes:
        detail = f"{len(changes)} uncommitted, such as {changes[0][1]}; jobs are tried on HEAD"
        return Finding("repository", WARNING, detail, "Commit, or use `holt forage --allow-dirty`.")
    excuse = ", but for what `holt init` wrote" if from_init else ""
    return Finding("repository", OK, f"{workspace.root} is clean{excuse}")


def _check_config(root: Path) -> tuple[Config, Finding]:
    from holt.config.loader import load_config
    from holt.instances.lifecycle import check_paths

    warnings: list[str] = []
    try:
        config = load_config(root, warnings.append)
        check_paths(root, config)
    except HoltError as error:
        return Config(), from_error("config", error)
    if warnings:
        return config, Finding("config", WARNING, "\n".join(warnings), "Correct those lines.")
    return config, Finding("config", OK, f"the team is {', '.join(config.agents)}")
