"""Runs every trial that a results file lacks, saving each as it ends, and prints the table."""

import argparse
import collections
import json
import sys
from pathlib import Path

from benchmarks.local_model import trial

parser = argparse.ArgumentParser(prog="python -m benchmarks.local_model", description=__doc__)
parser.add_argument("results", type=Path, help="a file of JSON lines, which may exist")
parser.add_argument("--url", help="the model's server, on loopback; without it nothing is run")
parser.add_argument("--seeds", type=int, nargs="+", default=[1])
parser.add_argument("--arms", choices=trial.ARMS, nargs="+", default=list(trial.ARMS))
asked = parser.parse_args()

asked.results.touch()
results = [json.loads(line) for line in asked.results.read_text().splitlines()]
done = {(each["bug"], each["arm"], each["seed"]) for each in results}
wanted = [(bug, arm, seed) for seed in asked.seeds for bug in trial.BUGS for arm in asked.arms]
for each in wanted if asked.url else ():
    if each not in done:
        results.append(trial.run(*each, asked.url))
        with asked.results.open("a") as file:
            print(json.dumps(results[-1]), file=file)
        print(*each, results[-1]["verdict"], file=sys.stderr)

print(
    "| Team | Trials | Solved | Wrong, and delivered | Nothing delivered |\n|---|---|---|---|---|"
)
for arm, title in trial.ARMS.items():
    counts = collections.Counter(each["verdict"] for each in results if each["arm"] == arm)
    row = (title, counts.total(), counts["solved"], counts["wrong"], counts["nothing"])
    print(f"| {' | '.join(map(str, row))} |")
