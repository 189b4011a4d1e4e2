"""`setup` and `copy`: the files that a job needs but that no commit holds."""

import dataclasses
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from holt.errors import HoltError
from holt.files import is_plain_path, locked, private_folder, remove
from holt.jobs.context import JobContext, programs_of
from holt.jobs.process import Completed, Limits
from holt.jobs.sandbox import Share

SETUP_TIMEOUT = 1800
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
_NETWORK_SETTING = re.compile(
    r"(?i:(https?|all|no)_proxy|npm_config_\w+)|(PIP|UV|YARN|CARGO_(HTTP|NET|REGISTRIES))_\w+"
    r"|GO(PROXY|PRIVATE|SUMDB|FLAGS)|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE"
    r"|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO"
)
_INDEX_SETTINGS = {
    "PIP_CONFIG_FILE": ("~/.config/pip/pip.conf", "~/.pip/pip.conf", "/etc/pip.conf"),
    "UV_CONFIG_FILE": ("~/.config/uv/uv.toml", "/etc/uv/uv.toml"),
    "NPM_CONFIG_USERCONFIG": ("~/.npmrc",),
}


class SetupFailed(HoltError):
    def __init__(self, done: Completed) -> None:
        super().__init__(f"setup {done.problem}")
        self.done = done


class SetupCache:
    """Runs `setup` once for each set of dependency files, and copies what it made to each job."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache

    def populate(self, context: JobContext, *, insist: bool = True) -> None:
        """Add what `setup` and `copy` provide to the laid checkout, and open it to the agent.

        If `setup` fails, raise `SetupFailed`, or go on without it unless told to `insist`.
        """
        lent, context.path = [], []
        try:
            if context.job.config.setup and not context.job.is_bid:
                lent = self._provide(context)
        except SetupFailed as failed:
            if insist or failed.done.stopped == "cancelled":
                raise
            context.log.progress(f"{failed.title}; going on without it")
        context.open_checkout(lent + _copy_ignored_files(context))

    def work_changed_setup(self, context: JobContext) -> bool:
        """Whether the job's commit differs from the base in a file that `setup` depends on."""
        job = context.job
        return bool(job.config.setup) and self._key(context, job.base) != self._key(
            context, job.start
        )

    def _provide(self, context: JobContext) -> list[str]:
        """Add setup's products to the checkout, put their programs on PATH, and list them."""
        entry = private_folder(self._cache) / self._key(context, context.checkout.start)
        with locked(entry.with_suffix(".lock")):
            if not (entry / "products.json").exists():
                self._build(context, entry)
        tree, provided = context.checkout.tree, []
        for number, path in enumerate(json.loads((entry / "products.json").read_text())):
            if _make_room(tree, path):
                _copy(entry / str(number), tree / path)
                provided.append(path)
        folders = (f"{path}/{name}" for path in provided for name in ("bin", ".bin"))
        context.path = [f"{context.workdir}/{name}" for name in folders if (tree / name).is_dir()]
        os.utime(entry)  # `gc` goes by when it was last used
        return provided

    def _key(self, context: JobContext, commit: str) -> str:
        """All that setup's products depend on. A virtualenv even records its own path."""
        store, config = context.store, context.job.config
        mentioned = {
            word.removeprefix("./") for word in re.findall(r"[\w./-]+", " ".join(config.setup))
        }
        files = [
            entry
            for entry in store.git.paths("ls-tree", "-r", "-z", store.tree_of(commit))
            if (path := entry.partition("\t")[2]) in mentioned or _DEPENDENCY_FILE.search(path)
        ]
        agent = context.job.agent
        system = context.sandbox.fingerprint(agent)
        place = [context.workdir, agent.sandbox, system, agent.build_context, config.mounts]
        return hashlib.sha256(json.dumps([config.setup, place, files]).encode()).hexdigest()[:32]

    def _build(self, context: JobContext, entry: Path) -> None:
        checkout, commit, setup = context.checkout, context.checkout.start, context.job.config.setup
        context.log.progress("running setup")
        copied = _copy_ignored_files(context)
        context.open_checkout(copied)
        launch = context.launch_setup(*_network_settings(context))
        done = context.run(launch, Limits(timeout=SETUP_TIMEOUT, output_bytes=256 << 20))
        try:
            if done.problem:
                # The sandbox may have run the system's program in place of the user's own.
                hint = context.sandbox.explain_missing(programs_of(setup), launch.toolchains)
                if hint and not done.hint:
                    done = dataclasses.replace(done, problem=f"{done.problem}. {hint}")
                raise SetupFailed(done)
            products = [
                path
                for path in checkout.untracked()
                if path not in copied and os.path.basename(path) != "__pycache__"
            ]
            remove(entry)
            entry.mkdir()
            for number, path in enumerate(products):
                (checkout.tree / path).rename(entry / str(number))
            (entry / "products.json").write_text(json.dumps(products))
        finally:
            checkout.lay(commit)  # setup may have edited tracked files


def _copy_ignored_files(context: JobContext) -> list[str]:
    """Add the files of `copy` to the checkout, and list them. Patterns are globs."""
    root, tree, copied = context.store.workspace.root, context.checkout.tree, []
    for pattern in context.job.config.copy:
        found = sorted(root.glob(pattern)) if pattern != "." else []
        if not found:
            context.log.note(f"copy: nothing matches {pattern}")
        for source in found:
            path = str(source.relative_to(root))
            if ".git" not in source.relative_to(root).parts and _make_room(tree, path):
                _copy(source.resolve(), tree / path)
                copied.append(path)
    return copied


def _make_room(tree: Path, path: str) -> bool:
    """Whether `path` is free, and safe to write to: a commit may have put a symlink in the way."""
    if not is_plain_path(tree, path) or os.path.lexists(tree / path):
        return False
    try:
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        return False
    return True


def _copy(source: Path, destination: Path) -> None:
    if sys.platform == "linux" and source.is_dir():  # several times faster, and shares blocks
        subprocess.run(["cp", "-a", "--reflink=auto", source, destination], check=True)
    elif source.is_dir() and not source.is_symlink():
        shutil.copytree(source, destination, symlinks=True)
    else:
        shutil.copy2(source, destination, follow_symlinks=False)


def _network_settings(context: JobContext) -> tuple[Mapping[str, str], list[Share]]:
    """The user's proxy, certificate and package-index settings, with the files that they name."""
    env = {name: text for name, text in context.environ.items() if _NETWORK_SETTING.fullmatch(name)}
    for name, places in _INDEX_SETTINGS.items():
        existing = [path for place in places if os.path.isfile(path := os.path.expanduser(place))]
        if existing:
            env.setdefault(name, existing[0])
    shares = []
    for name, text in sorted(env.items()):
        if re.search("CACHE|PREFIX|PYTHON|ENVIRONMENT|TARGET|USER$", name, re.I):
            del env[name]  # places on the host to write to, or to install into
        elif os.path.isabs(text) and os.path.exists(text) and not text.startswith("/dev/"):
            shares.append(Share(Path(text).resolve(), f"/holt/settings/{name}"))
            env[name] = context.sandbox.locate(shares[-1])
    return env, shares
