"""What setup's products depend on, and how one tree differs from another in that."""

import hashlib
import json
import re
from collections.abc import Mapping

from holt.jobs.context import JobContext

Files = Mapping[str, str]  # each path of a tree, with its mode and content's ID

_DEPENDENCY_FILE = re.compile(
    r"""(^|/)(
        (.*requirements|constraints)[^/]*\.(txt|in) | requirements/[^/]+ | setup\.(py|cfg)
        | pyproject\.toml | Pipfile | environment\.ya?ml | package\.json | [^/]*[.-]lock(\.\w+)?
        | bun\.lockb | npm-shrinkwrap\.json | pnpm-workspace\.yaml | \.(npmrc|yarnrc(\.yml)?|nvmrc)
        | \.(python-version|tool-versions) | go\.(mod|sum) | Cargo\.toml | Gemfile | composer\.json
        | pom\.xml | [^/]*\.gradle(\.kts)? | Makefile | \.gitmodules | [^/]+\.(tgz|whl|gem)
    )$""",
    re.VERBOSE,
)


def files_of(context: JobContext, commit: str) -> Files:
    store = context.store
    listed = store.git.paths("ls-tree", "-r", "-z", store.tree_of(commit))
    return {path: entry for entry, _, path in (line.partition("\t") for line in listed)}


def dependencies(context: JobContext, files: Files) -> Files:
    """The files that say what to install: manifests, lock files, and any that `setup` names."""
    words = re.findall(r"[\w./-]+", " ".join(context.job.config.setup))
    named = {word.removeprefix("./") for word in words}
    return {
        path: it for path, it in files.items() if path in named or _DEPENDENCY_FILE.search(path)
    }


def key(context: JobContext, files: Files, is_layered: bool) -> str:
    """All that products depend on, but the project's own code. A virtualenv records its path."""
    agent, config = context.job.agent, context.job.config
    system = [agent.sandbox, context.sandbox.fingerprint(agent), agent.build_context, config.mounts]
    place = [context.workdir, is_layered, config.copy, context.checkout.view.sparse.hex()]
    return digest([config.setup, system, place, dependencies(context, files)])


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]
