"""What a command costs as a whole process, and in the shell."""

import sys
from collections.abc import Iterator

from benchmarks.harness import HOLT, Bench, Row, bystanders, compared, medians

_IN_SHELL = 50


def measure() -> Iterator[Row]:
    with Bench() as bench:
        bench.start(bystanders(3))
        line = b"forage --watch --goal hello\n"
        forage, imports, version, cliff, one, many = medians(
            20,
            lambda: bench.run(HOLT, "forage", "--watch", "--goal", "hello"),
            lambda: bench.run(sys.executable, "-c", "import cliff.app, redis, dulwich.repo"),
            lambda: bench.run(HOLT, "--version"),
            lambda: bench.run(sys.executable, "-c", "import cliff.app"),
            lambda: bench.run(HOLT, stdin=line),
            lambda: bench.run(HOLT, stdin=line * (_IN_SHELL + 1)),
        )
    yield compared("`forage --watch`, whole process", forage, imports, "three imports", 1.3)
    yield compared("`holt --version`", version, cliff, "importing cliff", 1.3)
    in_shell = (many - one) / _IN_SHELL
    yield compared("`forage --watch` in the shell", in_shell, forage, "whole process", 0.1)
