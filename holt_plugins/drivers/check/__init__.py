"""The `check` driver: a command such as a test suite, whose exit status is the verdict."""

from collections.abc import Callable, Mapping

from holt.api import Agent, Driver, HoltError, Outcome, Workbench
from holt.globs import matching
from holt.parsing import values
from holt_plugins.drivers.check.comparison import Comparison
from holt_plugins.drivers.check.suite import Suite, Verdict


class CheckDriver(Driver):
    options = {
        "tests": values.texts,
        "paths": values.texts,
        "must_fail_on_base": values.boolean,
        "retries": values.count,
        "known_failures": values.texts,
        "on_doubt": values.one_of("ask", "reject", "accept"),
        "feedback": values.one_of("full", "names", "none"),
    }
    needs_command = True
    needs_scratch = True
    default_network = "none"

    def prepare(self, agent: Agent, environ: Mapping[str, str], say: Callable[[str], None]) -> str:
        if agent.options.get("must_fail_on_base") and not agent.options.get("tests"):
            raise HoltError(
                "must_fail_on_base needs tests",
                f"{agent.name} cannot try new tests on the old code until it knows which files "
                "are tests.",
                "Name them beside it in holt.yml, as in:\n  tests: [tests/]",
            )
        return ""

    def run(self, bench: Workbench) -> Outcome:
        if paths := bench.agent.options.get("paths"):
            differing = bench.list_files(at_base=True).items() ^ bench.list_files().items()
            if not matching({path for path, _ in differing}, paths):
                summary = f"not applicable: nothing changed in {', '.join(paths)}"
                return Outcome.approval(summary, details={"not_applicable": True})
        patterns = bench.agent.options.get("tests", ())
        suite = Suite(bench, read_reports=bool(patterns))
        try:
            result = suite.run()
            if result.problem:
                return Outcome.rejection(result.output, f"{suite.name} {result.problem}")
            findings = Comparison(bench, suite, result).judge() if patterns else []
        except Verdict as verdict:
            return verdict.outcome
        return Outcome.approval("; ".join([f"{suite.name} passed", *findings]))
