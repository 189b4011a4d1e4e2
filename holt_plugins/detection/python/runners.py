"""The arguments with which Python runs a project's tests: from a script's command, or guessed."""

import posixpath
import re

from holt_plugins.detection.project import ProjectFiles
from holt_plugins.detection.scripts.script import Command

PYTEST = ("-m", "pytest")
_OWN_RUNNER = r"(tests?/)?run_?tests?\.py"
_LAUNCHER = re.compile(r"python[\d.]*|coverage|uv|poetry|pdm|pipenv|hatch|xvfb-run|-m")
_NOT_RUNNING = {"install", "add", "sync", "--version", "--collect-only", "--co", "-c"}
# The options that choose the tests or make them work. The others are about reports and speed.
_KEPT_FLAGS = re.compile(r"--(doctest-(modules|plus)|pyargs|benchmark-(disable|skip)|nomigrations)")
_KEPT_OPTIONS = re.compile(
    r"-[mkpco]|--(ignore(-glob)?|deselect|ds|import-mode|doctest-glob|asyncio-mode)"
)
_BARE_FLAGS = re.compile(
    r"-[vqxsl]+|-r\w+|-[nW].+|--(verbose|quiet|strict.*|showlocals|cov-branch)"
)
_SAMPLED_TESTS = 50


def test_files(project: ProjectFiles) -> list[str]:
    return project.named(r"(.*/)?(test_[^/]*|[^/]*_tests?|tests?)\.py")


def recognise(project: ProjectFiles, words: Command) -> Command:
    """What a command comes to without its wrappers and its coverage, if it runs tests."""
    for number, word in enumerate(words):
        name, path, rest = posixpath.basename(word), posixpath.normpath(word), words[number + 1 :]
        if word in _NOT_RUNNING or list(rest) in (["--version"], ["--collect-only"]):
            break
        if number and words[number - 1] in ("--with", "--group", "--extra"):
            continue
        if name in ("pytest", "py.test"):
            return [*PYTEST, *_pytest_arguments(project, rest)]
        if name == "unittest":
            return ["-m", "unittest", *(it for it in rest if _is_known(it) and it != "-v")]
        if name in ("django", "django-admin") and "test" in rest:
            return ["-m", "django", "test", *_django_arguments(rest)]
        if name == "manage.py" and "test" in rest and project.has(path):
            return [path, "test", *_django_arguments(rest)]
        if re.fullmatch(_OWN_RUNNER, path) and project.has(path):
            return [path, *_django_arguments(rest)]
        if not (number or _LAUNCHER.fullmatch(name)):
            break
    return ()


def _is_known(word: str) -> bool:
    return bool(word) and not re.search(r"[{$`\n]", word)


def _django_arguments(words: Command) -> list[str]:
    joined = " ".join(words)
    found = re.findall(r"(--(?:settings|pythonpath|exclude-tag))[= ]([\w./-]+)", joined)
    return [f"{option}={value}" for option, value in found]


def _pytest_arguments(project: ProjectFiles, words: Command) -> list[str]:
    kept = []
    for before, word in zip(["-v", *words], words, strict=False):
        if not _is_known(word):
            continue
        if _KEPT_OPTIONS.fullmatch(before):
            kept += [before, word]
        elif _KEPT_FLAGS.fullmatch(word) or (
            "=" in word and _KEPT_OPTIONS.fullmatch(word.partition("=")[0])
        ):
            kept.append(word)
        elif not word.startswith("-") and _takes_no_value(before):
            path = posixpath.normpath(word)
            kept += [path] if project.holds(path) or "--pyargs" in words else []
    return kept


def _takes_no_value(word: str) -> bool:
    is_flag = _BARE_FLAGS.fullmatch(word) or _KEPT_FLAGS.fullmatch(word)
    return bool(is_flag) or "=" in word or not word.startswith("-")


def guess(project: ProjectFiles, settings: list[str]) -> Command:
    """The runner of a project that names none. `settings` are the files that might name pytest."""
    if not (tests := test_files(project)):
        return ()
    if project.has("pytest.ini") or any("pytest" in project.text(path) for path in settings):
        return PYTEST
    if own := project.named(_OWN_RUNNER):
        return own[:1]
    texts = [project.text(path) for path in tests[:_SAMPLED_TESTS]]
    for path in project.named(r"([^/]+/)?manage\.py"):
        if "django" in project.text(path):
            return [path, "test", *filter(None, [posixpath.dirname(path)])]
    if any("django" in it for it in texts) and (found := django_settings(project)):
        return ["-m", "django", "test", f"--settings={found}"]
    if all("unittest" in text and "TestCase" in text and "pytest" not in text for text in texts):
        # Where unittest finds no test it can still exit with 0, so it must be sure to find all.
        folders = {posixpath.dirname(path) for path in tests}
        if all(posixpath.basename(path).startswith("test") for path in tests):
            if all(_is_importable(project, folder) for folder in folders):
                return ["-m", "unittest"]
            if len(folders) == 1:
                return ["-m", "unittest", "discover", "-s", folders.pop()]
    return PYTEST


def django_settings(project: ProjectFiles) -> str:
    """The module with the settings that a Django library keeps for its tests, or ''."""
    found = project.named(r"tests?/(\w+/)?(test_)?settings\.py|test_settings\.py")
    return min(found, key=len, default="").removesuffix(".py").replace("/", ".")


def _is_importable(project: ProjectFiles, folder: str) -> bool:
    return not folder or (
        project.has(f"{folder}/__init__.py") and _is_importable(project, posixpath.dirname(folder))
    )
