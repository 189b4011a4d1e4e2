"""How well and how fast forge matches sections to specialists.

    python benchmarks/forge_matching.py SECTIONS.jsonl [--half development|held-out] [--errors]

Each line of the file has `repo`, `path`, `title`, `body` and `labels` (specialists' names). The
halves share no document: each repository's documents are ordered by hash, and dealt in turn.
"""

import argparse
import hashlib
import itertools
import json
import time
from pathlib import Path

from holt_plugins.forge.assignment import Limits, assign
from holt_plugins.forge.plan import Plan
from holt_plugins.forge.specialists import ORACLE, built_in

HALVES = ("development", "held-out")
UNCAPPED = Limits(max_total=10**6)


def half_of(rows, half):
    def order(document):
        return document[0], hashlib.sha256(document[1].encode()).hexdigest()

    documents = sorted({(row["repo"], row["path"]) for row in rows}, key=order)
    wanted = documents[HALVES.index(half) :: 2]
    return [row for row in rows if (row["repo"], row["path"]) in wanted]


def markdown_of(row):
    return f"## {row['title']}\n\n{row['body']}\n\n"


def choose(text):
    specialists = {name: it for name, it in built_in().items() if name != ORACLE}
    return assign(Plan("plan.md", text.encode()).sections, specialists, UNCAPPED).chosen


def report_speed(rows):
    """First, so that it pays for reading the vocabulary and stemming every word."""
    whole = [row for row in rows if row["body"].count("```") % 2 == 0 and "<!--" not in row["body"]]
    text = "".join(map(markdown_of, itertools.islice(itertools.cycle(whole), 200)))
    started = time.process_time()
    choose(text)
    print(f"200 sections ({len(text) // 1000} kB): {time.process_time() - started:.2f} s of CPU")


def report_quality(rows, show_errors):
    right = given = wanted = labelled = unassigned = 0
    for row in rows:
        chosen = [it for it in choose(markdown_of(row)) if it.section.line == 1]
        names, labels = {it.specialist.name for it in chosen}, set(row["labels"])
        right += len(names & labels)
        given += len(names)
        wanted += len(labels)
        labelled += bool(labels)
        unassigned += bool(labels and not names)
        if show_errors and names != labels:
            print(f"{row['title']}: wanted {sorted(labels)}")
            for it in chosen:
                print(f"    {it.specialist.name} {it.match.score:.2f} {it.match.words[:8]}")
    print(
        f"{len(rows)} sections: F1 {2 * right / (given + wanted):.2f}, "
        f"precision {right / given:.2f}, recall {right / wanted:.2f}, "
        f"{unassigned} of {labelled} labelled sections unassigned"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", type=Path)
    parser.add_argument("--half", choices=HALVES)
    parser.add_argument("--errors", action="store_true", help="list the sections it gets wrong")
    args = parser.parse_args()
    rows = [json.loads(line) for line in args.sections.read_bytes().splitlines()]
    report_speed(rows)
    report_quality(half_of(rows, args.half) if args.half else rows, args.errors)


if __name__ == "__main__":
    main()
