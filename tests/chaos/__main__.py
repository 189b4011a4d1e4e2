"""`make chaos`. Prints each run's figures and findings as JSON, and fails on any finding."""

import argparse
import json
import shutil
import signal
import sys
import time
from pathlib import Path

from tests.chaos.run import Run
from tests.engine import require_docker


def main():
    parser = argparse.ArgumentParser("python -m tests.chaos", description=__doc__)
    parser.add_argument("--goals", type=int, default=5000, help="for each runtime")
    parser.add_argument("--faults", type=int, default=1000, help="for each runtime")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runtime", choices=("local", "docker"), help="default: both")
    parser.add_argument("--sandbox", choices=("bwrap", "docker", "kubernetes"), default="bwrap")
    parser.add_argument("--logs", type=Path, metavar="DIR", help="keep the instances' logs here")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it still clears up
    runtimes = [args.runtime] if args.runtime else ["local", "docker"]
    if "docker" in runtimes or args.sandbox != "bwrap":  # the cluster gets its images from Docker
        require_docker()
    return int(any([_run(runtime, args) for runtime in runtimes]))  # noqa: C419 - run them all


def _run(runtime, args):
    began = time.monotonic()
    with Run(runtime, args.seed, lambda text: print(text, file=sys.stderr), args.sandbox) as run:
        try:
            run.play(args.goals, args.faults)
            findings = run.check_record() + run.check_watch()
            figures = run.figures()
            run.stop()
            findings += run.check_leftovers()
        finally:
            if args.logs:
                logs = next(run.project._scratch.glob("state/instances/*/logs"))
                shutil.copytree(logs, args.logs / runtime, dirs_exist_ok=True)
    about = {"runtime": runtime, "seed": args.seed, "seconds": round(time.monotonic() - began)}
    print(json.dumps({**about, **figures, "findings": findings}, indent=2), flush=True)
    return findings


if __name__ == "__main__":
    sys.exit(main())
