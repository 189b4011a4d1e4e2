"""The system prompt: layers chosen by the job, each of which a project may replace."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from holt.errors import HoltError
from holt.jobs.prompts.request import context_files
from holt.jobs.prompts.source import PromptSource
from holt.text import decode, suggestion

OVERRIDES = ".holt/prompts/"
MAX_LAYER_BYTES = 256 * 1024
_BUILT_IN = Path(__file__).with_name("templates")
_ROLE_ALIASES = {"coder": "developer"}
_VARIABLE = re.compile(r"\{\{\s*\.(\w+)\s*\}\}")


class _Library:
    """Holt's layers under the project's. Those come from the base, which no agent wrote."""

    def __init__(self, bench: PromptSource) -> None:
        self._bench = bench
        paths = (path for path in bench.list_files(at_base=True) if path.startswith(OVERRIDES))
        self._overridden = {path.removeprefix(OVERRIDES) for path in paths}
        built_in = {str(path.relative_to(_BUILT_IN)) for path in _BUILT_IN.rglob("*.md")}
        self.names = self._overridden | built_in

    def choices(self, pattern: str) -> list[str]:
        return sorted({found[1] for name in self.names if (found := re.fullmatch(pattern, name))})

    def read(self, name: str) -> str:
        if name not in self._overridden:
            return (_BUILT_IN / name).read_text(encoding="utf-8")
        data = self._bench.read_file(OVERRIDES + name, at_base=True) or b""
        if len(data) > MAX_LAYER_BYTES:
            raise HoltError(
                f"{OVERRIDES}{name} is too large",
                f"A prompt layer holds at most {MAX_LAYER_BYTES >> 10} KiB.",
                "Shorten it, and name the files that the agent should read instead.",
            )
        return re.sub("\r\n?", "\n", decode(data))


def system_prompt(bench: PromptSource, note: Callable[[str], None]) -> str:
    library = _Library(bench)
    mode = _mode(bench, library, note)
    role = _role(bench, library, mode)
    variables = {
        "WorkingDir": bench.workdir,
        "InputDir": bench.input_path,
        "OutputDir": bench.output_path,
        "Mode": mode,
        "Role": role,
        "Language": "en",
        "Protected": "\n".join(f"    {pattern}" for pattern in bench._protect),
        "ContextFiles": ", ".join(context_files(bench)),
    }
    layers = [
        _VARIABLE.sub(lambda found: variables.get(found[1], found[0]), library.read(name))
        for name in _layer_names(bench, mode, role)
        if name in library.names
    ]
    layers.append(bench.agent.options.get("instructions", ""))
    return "\n\n".join(text.strip() for text in layers if text.strip()) + "\n"


def _layer_names(bench: PromptSource, mode: str, role: str) -> Iterator[str]:
    yield "contracts/common.md"
    yield "contracts/writer.md" if bench.is_writer else "contracts/reader.md"
    if bench.is_writer and bench._protect:
        yield "contracts/protected.md"
    if bench.task.claim_type == "review":
        yield "contracts/verdict.md"
    else:
        yield "contracts/alone.md" if bench.task.target is None else "contracts/team.md"
    yield f"roles/{role}.md"
    yield f"modes/{mode}/contract.md"
    yield f"modes/{mode}/overlay.md"
    yield f"modes/{mode}/overlays/{role}.md"


def _chosen(bench: PromptSource, given: str, option: str) -> str:
    return str(given or bench.agent.options.get(option, "")).strip().lower()


def _mode(bench: PromptSource, library: _Library, note: Callable[[str], None]) -> str:
    mode = _chosen(bench, bench.task.mode, "prompt_mode")
    if not mode:
        return "review" if bench.task.claim_type == "review" else "solve"
    # Not an error: a bundle may give its own meaning to a mode.
    if mode not in (known := library.choices(r"modes/([^/]+)/.+\.md")):
        note(f"mode '{mode}' adds nothing to the prompt{suggestion(mode, known)}")
    return mode


def _role(bench: PromptSource, library: _Library, mode: str) -> str:
    usual = "developer" if bench.is_writer and mode not in ("review", "plan") else "default"
    role = _chosen(bench, bench.task.role, "prompt_role") or usual
    known = library.choices(r"roles/([^/]+)\.md")
    if role not in known:
        role = _ROLE_ALIASES.get(role, role)
    if role not in known:
        raise HoltError(
            f"unknown role '{role}'",
            f"The roles are {', '.join(known)}{suggestion(role, known)}.",
            f"Choose one, or describe your own in {OVERRIDES}roles/ and commit it.",
        )
    return role
