"""`make projects`. Prints a table of how `init`'s team does on released packages."""

import argparse
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import platformdirs

from tests.projects.catalogue import PACKAGES
from tests.projects.trial import Result, Trial

TARGET = 0.95
COLUMNS = ("Package", "Built with", "Command from", "`doctor`", "Harmless", "Breakage")


def main():
    parser = argparse.ArgumentParser("python -m tests.projects", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    parser.add_argument("--jobs", type=int, default=2, help="how many to try at once")
    arguments = parser.parse_args()
    names = arguments.names
    if unknown := set(names) - {it.name for it in PACKAGES}:
        parser.error(f"not in the catalogue: {', '.join(sorted(unknown))}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it still clears up
    chosen = [it for it in PACKAGES if it.name in names or not names]
    _print_row(COLUMNS)
    print("|---" * len(COLUMNS) + "|")
    with ThreadPoolExecutor(arguments.jobs) as pool:
        right = sum(pool.map(_try, chosen))
    print(f"\n{right} of {len(chosen)} are right")
    return int(right < TARGET * len(chosen))


def _try(package):
    try:
        with Trial() as trial:
            result = trial.run(package, platformdirs.user_cache_path("holt-projects"))
    except (AssertionError, RuntimeError, subprocess.TimeoutExpired) as error:
        result = Result(fault="unknown", trouble=str(error))
    if result.trouble:
        print(f"{package.name}:\n{result.trouble}", file=sys.stderr)
    _print_row(
        (
            f"{package.name} {package.version}",
            package.built_with,
            result.origin.removeprefix(".github/workflows/") or "its files",
            f"**fault: {result.fault}**" if result.fault else "ready",
            "delivered" if result.delivered else "**not delivered**",
            "stopped" if result.stopped else "**not shown**",
        )
    )
    return result.is_right


def _print_row(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    sys.exit(main())
