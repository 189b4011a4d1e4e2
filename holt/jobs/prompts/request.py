"""The user prompt: the goal and what came of it so far. Nothing in it is ever a template."""

import hashlib
import re
from collections.abc import Iterator

from holt.blackboard.records import CODE_COMMIT, USER, USER_MESSAGE, Artefact, is_approval
from holt.jobs.prompts.source import PromptSource
from holt.text import first_line, printable, readable

MAX_QUOTED = 100_000
MAX_LISTED_FILES = 200
RECENT_SUBJECTS = 10


def user_prompt(bench: PromptSource) -> str:
    sections = {
        "Goal": [bench.task.goal.strip()],
        "Background": _background(bench),
        "Answers from the person who set the goal": _answers(bench),
        "Messages from that person, which amend the goal": _messages(bench),
        "Doubts that the tests could not settle": _doubts(bench),
        "Your subject": _subject(bench),
        "Feedback to act on": _feedback(bench),
        "Files provided": _files(bench),
        "Recent commit subjects": _recent_subjects(bench),
    }
    texts = {title: "\n\n".join(parts) for title, parts in sections.items()}
    return "\n\n".join(f"# {title}\n\n{text}" for title, text in texts.items() if text) + "\n"


def context_files(bench: PromptSource) -> list[str]:
    """The files in the input's `context` folder, at any depth, relative to it."""
    folder = bench.input_dir / "context"
    paths = (path for path in folder.rglob("*") if path.is_file())
    return sorted(_one_line(str(path.relative_to(folder))) for path in paths)


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def _background(bench: PromptSource) -> Iterator[str]:
    task = bench.task
    shown_elsewhere = {each.id for each in (task.target, *task.feedback) if each}
    for artefact in task.context:
        is_silent = artefact.structural_type == "Review" and is_approval(artefact.payload)
        is_goal = readable(artefact.payload) == task.goal
        is_answer = artefact.structural_type == "Answer" or _is_message(artefact)
        if not (artefact.id in shown_elsewhere or is_silent or is_goal or is_answer):
            yield _shown(bench, artefact)


def _answers(bench: PromptSource) -> Iterator[str]:
    for artefact in bench.task.context:
        if artefact.structural_type == "Answer":
            yield _quoted(bench, readable(artefact.payload))


def _is_message(artefact: Artefact) -> bool:
    return artefact.type == USER_MESSAGE and artefact.produced_by_role == USER


def _messages(bench: PromptSource) -> Iterator[str]:
    for artefact in filter(_is_message, bench.task.context):
        yield _quoted(bench, readable(artefact.payload))


def _subject(bench: PromptSource) -> Iterator[str]:
    task = bench.task
    if task.target and readable(task.target.payload) != task.goal:
        yield _shown(bench, task.target)
    if task.claim_type == "review" and (diff := bench.diff()):
        yield "## Every file that it changes\n\n" + _quoted(bench, _changed_files(bench))
        yield "## The whole change since the work began\n\n" + _quoted(
            bench, printable(diff), "diff"
        )


def _changed_files(bench: PromptSource) -> str:
    old, new = bench.list_files(at_base=True), bench.list_files()
    paths = sorted({path for path, _ in old.items() ^ new.items()})
    verbs = {(True, True): "changed", (True, False): "deleted", (False, True): "added"}
    return "\n".join(f"{verbs[path in old, path in new]} {_one_line(path)}" for path in paths)


def _doubts(bench: PromptSource) -> Iterator[str]:
    if doubts := bench.task.doubts:
        yield (
            "The tests pass, but these lines may be why. Read each place. Report a finding if it "
            "weakens a test or games one; a change that the goal calls for is no fault."
        )
        lines = ("{path}:{start}-{end} ({gate}): {text}".format_map(doubt) for doubt in doubts)
        yield _quoted(bench, "\n".join(map(_one_line, lines)))


def _recent_subjects(bench: PromptSource) -> Iterator[str]:
    if bench.is_writer and (subjects := bench._recent_subjects(RECENT_SUBJECTS)):
        yield "Write the subject of your last message in the style of these."
        yield _quoted(bench, "\n".join(printable(first_line(it, 120)) for it in subjects))


def _feedback(bench: PromptSource) -> Iterator[str]:
    if bench.task.feedback:
        yield (
            "Your last version was sent back. Start from where it ended, and settle each point "
            "below. The same reviewers will judge the new version."
        )
    for review in bench.task.feedback:
        yield _shown(bench, review)


def _files(bench: PromptSource) -> Iterator[str]:
    if (bench.input_dir / "spec.yaml").is_file():
        yield (
            f"{bench.input_path}/spec.yaml describes this run. Holt makes manifest.json and "
            f"diff.patch; any other artifact that it lists is yours to write in "
            f"{bench.output_path}."
        )
    if names := context_files(bench):
        lines = [f"- {name}" for name in names[:MAX_LISTED_FILES]]
        if len(names) > MAX_LISTED_FILES:
            lines.append(f"- and {len(names) - MAX_LISTED_FILES} more")
        yield f"In {bench.input_path}/context:\n\n" + "\n".join(lines)


def _shown(bench: PromptSource, artefact: Artefact) -> str:
    title = " ".join(f"## {artefact.type} from {artefact.produced_by_role}".split())
    payload = readable(artefact.payload)
    if artefact.type == CODE_COMMIT and payload.isalnum():
        return f"{title}\n\nCommit {payload}, version {artefact.version}."
    return f"{title}\n\n{_quoted(bench, payload)}"


def _quoted(bench: PromptSource, text: str, language: str = "") -> str:
    """Put text in a fence that it cannot close. What is too long goes to a file as well."""
    note = ""
    if len(text) > MAX_QUOTED:
        data = text.encode(errors="replace")
        name = f"whole-{hashlib.sha256(data).hexdigest()[:12]}.{language or 'txt'}"
        (bench.input_dir / name).write_bytes(data)
        note = f"\n\nThat is only the beginning. Read the rest in {bench.input_path}/{name}."
        text = text[:MAX_QUOTED]
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}{note}"
