"""The version of a language that a project asks its version manager for."""

import re

from holt_plugins.detection.project import ProjectFiles

_NUMBER = re.compile(r"(?:[a-z]+-)?v?(\d+(?:\.\d+){0,2})")


def pinned(project: ProjectFiles, tools: tuple[str, ...], *files: str) -> str:
    """The version in one of `files`, or that asdf or mise has for one of `tools`, or ''."""
    for place in (project, project.repository):
        written = [re.sub(r"#.*", "", place.text(file)) for file in files]
        written += re.findall(rf"(?m)^(?:{'|'.join(tools)})\s+(\S+)", place.text(".tool-versions"))
        for file in ("mise.toml", ".mise.toml"):
            written += [str(place.table(file, "tools").get(tool, "")) for tool in tools]
        for text in written:
            if found := _NUMBER.match(text.strip()):
                return found[1]
    return ""


def shortened(version: str, parts: int) -> str:
    return ".".join(version.split(".")[:parts])


def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(it) for it in re.findall(r"\d+", version))
