"""The clean check against git's own."""

from collections.abc import Iterator

from benchmarks.harness import Bench, Row, compared, medians
from holt.api import Workspace
from holt.instances.pidfile import wait_until
from holt.workspace.clean import is_surely_clean


def measure() -> Iterator[Row]:
    for file_count in (1000, 10_000, 100_000):
        yield _measure(file_count)


def _measure(file_count: int) -> Row:
    with Bench() as bench:
        bench.git("config", "gc.auto", "0")
        bench.fill(file_count)
        # git rereads files that are as new as its index, to the second; that would flatter us.
        index = bench.root / ".git/index"
        written = int(index.stat().st_mtime)
        wait_until(
            lambda: not bench.git("status", "-s") and index.stat().st_mtime >= written + 1, 3
        )
        assert is_surely_clean(bench.root), "it would be timing git"
        ours, gits = medians(
            11, Workspace(bench.root).changes, lambda: bench.run("git", "status", "--porcelain")
        )
    return compared(f"Clean check, {file_count:,} files", ours, gits, "`git status`", 3)
