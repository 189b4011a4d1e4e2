"""How well and how fast forge matches sections to specialists.

    python -m benchmarks.forge_matching SECTIONS.jsonl... [--write]

Each line of a file has `repo`, `title`, `body` and `labels` (specialists' names). It may have
`document`, the text that the section came from, and `line`, where it starts there. Each repository
is judged with weights fitted to the others. Figures are printed for each file, and for all.
"""

import argparse
import dataclasses
import functools
import itertools
import json
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from benchmarks.forge_fitting import Fitter
from holt_plugins.forge.assignment import Limits, assign, worth_asking
from holt_plugins.forge.evidence import Reading, read
from holt_plugins.forge.matching import ranked
from holt_plugins.forge.plan import Plan
from holt_plugins.forge.scoring import WEIGHTS_FILE, features_of
from holt_plugins.forge.specialists import ENRICHMENT, ORACLE, built_in
from holt_plugins.forge.vocabulary import Vocabulary

TEAM = {name: it for name, it in built_in().items() if it.tier == ENRICHMENT and name != ORACLE}
SETTINGS = ALONE, IN_DOCUMENT = "alone", "in its document"


class Example(NamedTuple):
    file: str
    setting: str
    repo: str
    labels: set
    reading: Reading
    features: dict


def markdown_of(row):
    return f"## {row['title']}\n\n{row['body']}\n\n"


def examples_of(rows):
    """Each section twice: alone, and in its document's place for it, if there is a document."""
    vocabulary = Vocabulary(TEAM.values())

    @functools.cache
    def read_document(text):
        sections = Plan("plan.md", text.encode()).sections
        return {it.line: (it.parent, read(it, vocabulary)) for it in sections}

    for row in rows:
        section = Plan("plan.md", markdown_of(row).encode()).sections[0]
        others = dict(read_document(row.get("document", "")))
        parent, _ = others.pop(row.get("line"), ("", None))
        in_place = read(dataclasses.replace(section, parent=parent), vocabulary)
        plans = [read(section, vocabulary)], [in_place, *(it for _, it in others.values())]
        for setting, plan in zip(SETTINGS, plans, strict=True):
            features = next(features_of(plan, sorted(TEAM)))
            yield Example(row["file"], setting, row["repo"], set(row["labels"]), plan[0], features)


def cross_validate(examples, fitter):
    """Each example, and who is chosen for it by weights that never saw its repository."""
    for repo in sorted({it.repo for it in examples}):
        weights = fitter.fit(without=repo)
        for it in examples:
            if it.repo == repo:
                matches = worth_asking(ranked(it.reading, it.features, TEAM, weights), Limits())
                yield it, {match.specialist.name for match in matches}


def report_speed(rows):
    """First, so that it pays for reading the weights and stemming every word."""
    whole = [row for row in rows if row["body"].count("```") % 2 == 0 and "<!--" not in row["body"]]
    text = "".join(map(markdown_of, itertools.islice(itertools.cycle(whole), 200)))
    started = time.process_time()
    assign(Plan("plan.md", text.encode()).sections, TEAM, Limits())
    print(f"200 sections ({len(text) // 1000} kB): {time.process_time() - started:.2f} s of CPU")


def report_quality(title, answers, by_subject=False):
    """Print the figures for pairs of (labels, chosen names)."""
    right = Counter(name for labels, names in answers for name in labels & names)
    given = Counter(name for _, names in answers for name in names)
    wanted = Counter(name for labels, _ in answers for name in labels)
    sections = Counter(bool(labels) for labels, _ in answers)
    left = Counter(bool(labels) for labels, names in answers if not names)

    def figures(right, given, wanted):
        return (
            f"F1 {2 * right / max(1, given + wanted):.3f}, "
            f"precision {right / max(1, given):.2f}, recall {right / max(1, wanted):.2f}"
        )

    print(
        f"{title}: {figures(right.total(), given.total(), wanted.total())}; "
        f"left alone {left[False]} of {sections[False]} with no subject, "
        f"{left[True]} of {sections[True]} others"
    )
    for name in TEAM if by_subject else ():
        print(f"    {name} ({wanted[name]}): {figures(right[name], given[name], wanted[name])}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--write", action="store_true", help="fit to all, and save the weights")
    args = parser.parse_args()
    rows = [
        {**json.loads(line), "file": str(path)}
        for path in args.files
        for line in path.read_bytes().splitlines()
    ]
    report_speed(rows)
    examples = list(examples_of(rows))
    fitter = Fitter(examples)
    if args.write:
        WEIGHTS_FILE.write_text(json.dumps(fitter.fit(), indent=0) + "\n")
    results = list(cross_validate(examples, fitter))
    for setting in SETTINGS:
        answers = [(it.file, (it.labels, names)) for it, names in results if it.setting == setting]
        for path in map(str, args.files):
            report_quality(f"{path}, {setting}", [it for file, it in answers if file == path])
        report_quality(f"All, {setting}", [it for _, it in answers], by_subject=True)


if __name__ == "__main__":
    main()
