"""`python -m benchmarks [GROUP ...]` prints a Markdown table, a row as each is measured."""

import sys

from benchmarks import (
    agents,
    clean_check,
    cluster,
    coordination,
    footprint,
    jobs,
    landing,
    long_workflow,
    scale,
    setup,
    startup,
    ui,
)

GROUPS = {
    module.__name__.rpartition(".")[2]: module.measure
    for module in (
        startup,
        clean_check,
        coordination,
        jobs,
        agents,
        landing,
        setup,
        long_workflow,
        scale,
        ui,
        footprint,
        cluster,
    )
}

if unknown := set(sys.argv[1:]) - set(GROUPS):
    sys.exit(f"Unknown group {unknown.pop()}. The groups are: {', '.join(GROUPS)}")
print("| Work | Holt | Baseline | Ratio | Target | Holds |\n|---|---|---|---|---|---|")
for name in sys.argv[1:] or GROUPS:
    for row in GROUPS[name]():
        print(f"| {' | '.join(row)} |", flush=True)
