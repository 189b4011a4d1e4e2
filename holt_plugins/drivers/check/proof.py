"""`must_fail_on_base`: the proof that some test needs the change."""

from holt_plugins.drivers.check.feedback import Feedback, listed
from holt_plugins.drivers.check.project import Project
from holt_plugins.drivers.check.results import Run, Status, missing_from
from holt_plugins.drivers.check.suite import Suite, Tree
from holt_plugins.drivers.check.verdicts import Rejection


def prove(project: Project, suite: Suite, result: Run, feedback: Feedback) -> str:
    """Say which tests fail on the base and pass on the change. Raise `Rejection` if none does."""
    base, passing, change = suite.base, result.that(Status.PASSED), project.change
    had_tests = base.tests or any(map(project.is_test_file, change.old))
    if proof := _mended(base, result):
        return f"the base fails {feedback.in_short(proof)}"
    if had_tests and base.problem and not (base.tests or base.was_stopped):
        return "the base fails its own tests"
    known = {it.name for it in project.old_tests.all}
    for test in project.new_tests.all:  # it cannot be tried on the base, which lacks its file
        is_inline = test.path not in change.old and not project.is_test_file(test.path)
        if is_inline and test.name not in known and any(it.endswith(test.name) for it in passing):
            return f"the base lacks {test.path}, which {test.name} tests"
    tree = _new_tests_on_base(project)
    files = [*tree.replaced, *(it for it in project.changed_tests if it in change.new)]
    if not files:
        raise _no_test(f"It adds or changes no file in {', '.join(change.patterns)}.")
    run = suite.run("the change's tests on the base", tree)
    if not run.problem:
        raise _no_test(f"These pass on the base too:{listed(files)}")
    if not (run.tests and passing):
        return "the change's tests fail on the base"
    if proof := _failing(run, passing, base):
        return f"the base fails {feedback.in_short(proof)}"
    raise _no_test("On the base, no test fails that passes on this change.")


def _mended(base: Run, result: Run) -> set[str]:
    """What fails on the base as it is, and no longer: tests, or files that could not be loaded."""
    passing = result.that(Status.PASSED)
    loaded = base.that(Status.ERROR) - result.tests.keys()
    return (base.broken & passing) | (loaded if passing - base.tests.keys() else set())


def _failing(run: Run, passing: set[str], base: Run) -> set[str]:
    """The passing tests that fail in a run on the base's code, or cannot be loaded there."""
    # Each runner has its own name for a file that it could not load, and some have none.
    did_not_load = not run.broken or run.broken - base.broken - passing
    return (passing & run.broken) or (missing_from(run, passing) if did_not_load else set())


def _new_tests_on_base(project: Project) -> Tree:
    change, replaced = project.change, dict[str, str]()
    for path in filter(change.is_edited, project.changed_sources):
        if runner := project.runner_of(path):
            text = runner.with_tests_of(change.after(path), change.before(path))
            replaced |= {path: text} if text != change.before(path) else {}
    makefiles = [path for path in project.changed_sources if path.endswith("akefile")]
    swapped = [*project.changed_tests, *project.changed_settings, *makefiles]
    return Tree(at_base=True, swapped=swapped, replaced=replaced)


def _no_test(why: str) -> Rejection:
    return Rejection(
        "no test shows that the change is needed",
        f"{why}\nAdd a test that fails without the change and passes with it.",
    )
