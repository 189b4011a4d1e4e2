"""Node projects: which package manager installs them, and what they build before their tests."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import Any

from holt.globs import matching
from holt_plugins.detection import links, pins, suites
from holt_plugins.detection.project import ProjectFiles, Recipe, table, texts
from holt_plugins.detection.scripts import workflows

_EXTENSIONS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".vue", ".svelte")
TEST_NAMES = ("*.test.*", "*.spec.*", "*_test.*js", "*-test.*js", "test.*js", "test-*.*js")
_DEFAULT_VERSION = 22
_ON_INSTALL = ("preinstall", "install", "postinstall", "prepublish", "prepare")
_ONLY_HOOKS = re.compile(
    r"(npx )?(husky|simple-git-hooks|lefthook|only-allow)[\w ./-]*(\|\| true)?"
)
# Inside the checkout, since a test script may call the package manager too.
_TOOLS = ".node-tools"


def recipe(project: ProjectFiles) -> Recipe | None:
    if not project.has("package.json"):
        return None
    script = str(_scripts(project).get("test") or "")
    top = workspace_of(project) or project
    tool, install = _installer(top)
    up = posixpath.relpath(top.folder or ".", project.folder or ".")
    builds = [_in_folder(it, project, "npm run build") for it in _to_build(project)]
    # Test runners would otherwise wait for files to change.
    steps = [*builds, "CI=true npm test"]
    setup = [install]
    if tool:
        steps.insert(0, _use_tools(f"$PWD/{up}".removesuffix("/.")))
        fetch = f'npm install --global --prefix "$PWD/{_TOOLS}" {tool}'
        setup = [fetch, f"{_use_tools('$PWD')} && {install}"]
    return Recipe(
        image=f"node:{_version(project)}",
        test=" && ".join(steps) if script and "no test specified" not in script else "",
        tests=_tests(project),
        setup=setup,
        setup_folder=top.folder,
        rebuild=_rebuild(top, has_tools=bool(tool)),
        programs=["node", "npm"],
        extensions=_EXTENSIONS,
    )


def workspace_of(project: ProjectFiles) -> ProjectFiles | None:
    """The project above this one that installs it as one of its workspaces."""
    for other in links.projects(project.repository):
        inside = project.folder.removeprefix(f"{other.folder}/" if other.folder else "")
        if other.folder != project.folder and (inside != project.folder or not other.folder):
            listed = other.table("package.json").get("workspaces")
            listed = table(listed).get("packages", listed)
            members = texts(listed) + texts(other.table("pnpm-workspace.yaml").get("packages"))
            if matching([f"{inside}/package.json"], members):
                return other
    return None


def _scripts(project: ProjectFiles) -> dict[str, Any]:
    return project.table("package.json", "scripts")


def _tests(project: ProjectFiles) -> list[str]:
    found = suites.patterns(project, TEST_NAMES, any_file=True)
    found += ["__tests__/"] if project.named(r".*/__tests__/.*") else []
    found += ["__snapshots__/"] if project.count((".snap",)) else []
    return [it for it in found if not it.endswith("/__tests__/")] or list(TEST_NAMES[:1])


def _use_tools(folder: str) -> str:
    tools = f"{folder}/{_TOOLS}"
    return f'export PATH="{tools}/bin:$PATH" COREPACK_HOME="{tools}/corepack"'


def _installer(project: ProjectFiles) -> tuple[str, str]:
    """The package that provides the project's package manager, and the command that installs."""
    declared = str(project.table("package.json").get("packageManager"))
    if project.has("pnpm-lock.yaml", "pnpm-workspace.yaml") or declared.startswith("pnpm@"):
        pnpm = re.match(r"pnpm@[\d.]+", declared)
        frozen = " --frozen-lockfile" if project.has("pnpm-lock.yaml") else ""
        return pnpm[0] if pnpm else "pnpm", f"pnpm install{frozen}"
    if "__metadata:" in project.text("yarn.lock"):
        return "corepack", "YARN_NODE_LINKER=node-modules yarn install --immutable"
    if project.has("yarn.lock"):
        return "yarn", "yarn install --frozen-lockfile"
    if project.has("bun.lock", "bun.lockb"):
        return "bun", "bun install --frozen-lockfile"
    if project.has("package-lock.json", "npm-shrinkwrap.json"):
        return "", "npm ci"
    return "", "npm install --no-package-lock"


def _version(project: ProjectFiles) -> int:
    if pin := pins.pinned(project, ("node", "nodejs"), ".nvmrc", ".node-version"):
        return pins.numbers(pin)[0]
    volta = str(project.table("package.json", "volta").get("node", ""))
    written = volta or str(project.table("package.json", "engines").get("node", ""))
    majors = [int(it) for it in re.findall(r"(?<![\d.<])(\d{1,3})", written.partition("<")[0])]
    is_open = ">" in written and "<" not in written
    return max([*majors, _DEFAULT_VERSION] if is_open else majors, default=_DEFAULT_VERSION)


def _rebuild(top: ProjectFiles, *, has_tools: bool) -> list[str] | None:
    """What makes again all that installing made from the sources."""
    members = [
        it
        for it in links.projects(top.repository)
        if (above := workspace_of(it)) and above.folder == top.folder
    ]
    members += [it for it in links.needed(top) if it.has("package.json")]
    if any(_run_on_install(it) for it in members):
        return None
    if (own := _run_on_install(top)) == ["prepare"]:
        return [f"{_use_tools('$PWD')} && " * has_tools + "npm run prepare"]
    return None if own else []  # the others often download something


def _run_on_install(project: ProjectFiles) -> list[str]:
    scripts = {"install": "node-gyp"} if project.has("binding.gyp") else {}
    scripts |= _scripts(project)
    return [
        it for it in _ON_INSTALL if it in scripts and not _ONLY_HOOKS.fullmatch(str(scripts[it]))
    ]


def _to_build(project: ProjectFiles) -> Iterator[ProjectFiles]:
    """The packages whose `build` script makes what this one's tests load, in order."""
    needed = sorted(links.needed(project), key=lambda it: len(links.needed(it)))
    for each in [*needed, project]:
        scripts = _scripts(each)
        others = ["prepare", *(["pretest", "test"] if each is project else [])]
        if "build" not in scripts or any("build" in str(scripts.get(it)) for it in others):
            continue
        if _loads_built_files(each) or (each is project and _ci_builds_first(project)):
            yield each


def _loads_built_files(project: ProjectFiles) -> bool:
    package = project.table("package.json")
    entries = " ".join(str(package.get(key, "")) for key in ("main", "exports", "bin"))
    tests = matching(sorted(project.paths), _tests(project))[:50]
    text = " ".join([entries, str(_scripts(project).get("test")), *map(project.text, tests)])
    folders = set(re.findall(r"(?:^|[ '\"]|\./)(dist|build|lib|out)[/'\"]", text))
    main = posixpath.normpath(str(package.get("main") or "package.json"))
    has_main = project.holds(main) or project.has(f"{main}.js")
    return not has_main or not all(map(project.holds, folders))


def _ci_builds_first(project: ProjectFiles) -> bool:
    for script in workflows.scripts(project):
        names = [it[-1] for it in script.commands if it[0] in ("npm", "pnpm", "yarn")]
        if "test" in names and "build" in names[: names.index("test")]:
            return True
    return False


def _in_folder(other: ProjectFiles, project: ProjectFiles, command: str) -> str:
    path = posixpath.relpath(other.folder or ".", project.folder or ".")
    return command if path == "." else f"{command} --prefix {shlex.quote(path)}"
