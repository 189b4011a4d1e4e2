"""The `mock` driver: plays a fixture in the sandbox, with no model and no key."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from holt.api import Driver, HoltError, Outcome, Workbench
from holt.files import read_up_to
from holt.parsing import values
from holt.settings import setting
from holt.text import first_line, tail, to_bytes
from holt_plugins.drivers.fixture import MAX_FIXTURE_BYTES, Fixture, Operation, parse_fixture

_USUAL_FIXTURE = "/holon/input/context/fixture.json"
# Each takes a folder, a path in it and a file of content. `inside` catches symlinks that lead out.
_FUNCTIONS = """\
inside() {
  known=$1/$2
  until [ -e "$known" ] || [ -L "$known" ]; do known=${known%/*}; done
  case $(readlink -f "$known")/ in
    "$(readlink -f "$1")"/*) ;;
    *) printf '%s leads outside its folder\\n' "$2" >&2; exit 1 ;;
  esac
}
make_way() { inside "$1" "$2"; file=$1/$2; mkdir -p "${file%/*}"; }
write_file() { make_way "$1" "$2"; cat "$3" > "$1/$2"; }
write_output() { write_file "$@"; }
append_file() { make_way "$1" "$2"; cat "$3" >> "$1/$2"; }
delete_file() {
  inside "$1" "$(dirname "./$2")"
  if [ -e "$1/$2" ] || [ -L "$1/$2" ]; then rm "$1/$2"; else echo "Warning: it does not exist"; fi
}
"""


class MockDriver(Driver):
    options = {"fixture": values.text, "max_steps": values.count}
    default_network = "none"
    needs_scratch = True

    def run(self, bench: Workbench) -> Outcome:
        name = fixture_name(bench) or _USUAL_FIXTURE
        fixture = parse_fixture(read_fixture(bench, name), name)
        steps = sorted(fixture.operations, key=lambda step: step.type == "write_output")
        allowed = steps[: bench.agent.options.get("max_steps") or None]
        is_cut_short = len(allowed) < len(steps)
        if fixture.summary and not is_cut_short:
            allowed.append(Operation("write_output", "summary.md", fixture.summary))
        script = _FUNCTIONS + "".join(_commands(bench, allowed))
        done = bench.execute(["sh", "-es"], stdin=to_bytes(script), on_line=bench.progress)
        if done.problem:
            return Outcome.failure(f"the mock {done.problem}: {tail(done.stderr, 500).strip()}")
        if is_cut_short:
            return Outcome.failure(f"it used up max_steps ({len(allowed)})")
        return _outcome(bench, fixture)


def fixture_name(bench: Workbench) -> str:
    return str(bench.agent.options.get("fixture") or setting("CLAUDE_MOCK_FIXTURE", bench.environ))


def read_fixture(bench: Workbench, name: str) -> bytes:
    """Read a fixture's bytes.

    `name` is a path in the sandbox or on the host. A relative one starts in the workspace.
    """
    root = bench.project_dir
    places = {"/holon/input/": bench.input_dir, "/holon/workspace/": root, "/workspace/": root}
    paths = [folder / name.removeprefix(at) for at, folder in places.items() if name.startswith(at)]
    for path in (*paths, root / Path(name).expanduser()):
        if path.is_file():
            return read_up_to(path, MAX_FIXTURE_BYTES, "the mock fixture")
    raise HoltError(
        "mock fixture not found",
        f"There is no file {name}.",
        "Name it with HOLT_CLAUDE_MOCK_FIXTURE, or with `fixture` in holt.yml.",
    )


def _commands(bench: Workbench, steps: list[Operation]) -> Iterator[str]:
    (bench.input_dir / "mock").mkdir(exist_ok=True)
    for number, step in enumerate(steps):
        (bench.input_dir / f"mock/{number}").write_bytes(to_bytes(step.content))
        folder = bench.output_path if step.type == "write_output" else bench.workdir
        yield shlex.join(["printf", "%s %s\\n", step.type, step.path]) + "\n"
        yield shlex.join([step.type, folder, step.path, f"{bench.input_path}/mock/{number}"]) + "\n"


def _outcome(bench: Workbench, fixture: Fixture) -> Outcome:
    text = fixture.result_text or fixture.summary
    if bench.task.claim_type == "review":
        return Outcome.approval() if fixture.success else Outcome.rejection(text)
    if not fixture.success:
        return Outcome.failure(text or "the fixture's outcome is a failure")
    if bench.task.target and bench.is_writer:
        return Outcome.commit(text)
    return Outcome(artefact_type="Result", payload=text, summary=first_line(text))
