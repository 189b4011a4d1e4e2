"""What a project tells coding agents about itself, in files such as AGENTS.md."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from holt.jobs.workbench import Workbench
from holt.text import decode

MAX_FILE_CHARACTERS = 64_000
MAX_FILES = 20
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)@([\w./-]*\w)")


def guidance(bench: Workbench, names: Sequence[str]) -> str:
    """The named files and those that they import with `@path`, as one layer of a prompt.

    They come from the base, or a writer could leave instructions for its own reviewer.
    """
    paths, existing = list(names), bench.list_files(at_base=True)
    texts: dict[str, str] = {}
    for path in paths:  # grows as imports are found
        way = (PurePosixPath(path), *PurePosixPath(path).parents)  # a folder may be a symlink
        if not any(str(it) in existing for it in way):
            continue
        text = re.sub("\r\n?", "\n", decode(bench.read_file(path, at_base=True) or b"")).strip()
        if not text or text in texts:
            continue
        texts[text] = path
        for imported in _IMPORT.findall(_CODE.sub("", text)):
            found = posixpath.normpath(posixpath.join(posixpath.dirname(path), imported))
            if found in existing and found not in paths and len(paths) < MAX_FILES:
                paths.append(found)
    if not texts:
        return ""
    introduction = (
        "# The project's guidance\n\nFollow this wherever it does not conflict with the above. "
        f"A folder may have its own {' or '.join(names[:2])}: read it before you work there."
    )
    sections = (f"## From {path}\n\n{_cut(text)}" for text, path in texts.items())
    return "\n" + "\n\n".join([introduction, *sections]) + "\n"


def _cut(text: str) -> str:
    if len(text) <= MAX_FILE_CHARACTERS:
        return text
    return f"{text[:MAX_FILE_CHARACTERS]}\n\n(The rest is in the file.)"
