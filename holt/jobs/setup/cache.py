"""Decides which products a job gets, and builds those that are missing.

A *base* entry is `setup` run from nothing on the user's own code. It is the start for every tree
with the same dependency files. A *tree* entry is made from one exact tree, and serves that alone.
"""

import dataclasses
import functools
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from holt.files import locked, private_folder
from holt.jobs.context import JobContext
from holt.jobs.setup import inputs, lending, products
from holt.jobs.setup.building import Builder, SetupFailed
from holt.jobs.setup.products import Products

_Steps = Sequence[Callable[[], None]]
_ADVICE = (
    "It fails on the base too, once it is held to the hosts that it used and can read no "
    "login. In holt.yml, set `rebuild` to an offline command or to false, or see "
    "`setup_network` and `setup_logins`"
)


class SetupCache:
    """Gives each job what `setup` and `rebuild` make, running them as seldom as is sound."""

    def populate(self, context: JobContext, *, insist: bool = True) -> None:
        """Add what `setup`, `rebuild` and `copy` provide to the laid checkout, and open it.

        If a step fails, raise `SetupFailed`, or go on without products unless told to `insist`.
        """
        config, found = context.job.config, None
        try:
            if (config.setup or config.rebuild) and not context.job.is_bid:
                found = _Provision(context).products()
        except SetupFailed as failed:
            if insist or failed.is_cancelled:
                raise
            context.log.progress(f"{failed.title}; going on without it")
        lending.lend(context, found)


class _Provision:
    """Finds or builds the products for the commit that is laid, and leaves it laid."""

    def __init__(self, context: JobContext) -> None:
        self._context = context
        self._job = context.job
        self._config = context.job.config
        self._commit = context.checkout.start
        self._base = context.checkout.view.own  # a goal may start from other agents' work
        self._tree = context.store.tree_of(self._commit)
        self._base_tree = context.store.tree_of(self._base)
        self._cache = private_folder(products.cache_of(context.store.workspace.root))
        self._is_layered = context.can_layer(self._cache)
        self._base_files = inputs.files_of(context, self._base)
        self._key = inputs.key(context, self._base_files, self._is_layered)

    @functools.cached_property
    def _builder(self) -> Builder:
        return Builder(self._context, self._base_files)

    @functools.cached_property
    def _files(self) -> inputs.Files:
        is_base = self._tree == self._base_tree
        return self._base_files if is_base else inputs.files_of(self._context, self._commit)

    @functools.cached_property
    def _has_new_dependencies(self) -> bool:
        of = functools.partial(inputs.dependencies, self._context)
        return bool(self._config.setup) and of(self._files) != of(self._base_files)

    def products(self) -> Products | None:
        base = None
        try:
            base = self._of_base() if self._config.setup else None
        except SetupFailed as failed:
            if failed.is_cancelled or self._tree == self._base_tree:
                raise
        try:
            return self._of_tree(base)
        except SetupFailed as failed:
            is_gate = self._job.task.claim_type == "review"
            can_mend = failed.blames_work or (
                self._job.is_writer and (base or not self._config.setup)
            )
            if is_gate or failed.is_cancelled or not can_mend:
                raise
            self._context.log.progress(f"{failed.title}; going on without it")
            return base

    def _of_base(self) -> Products:
        name = f"base-{self._key}"
        with locked(self._cache / f"{name}.lock"):
            folder = self._cache / f"{name}-{self._base_tree[:24]}"
            for each in [folder, *products.newest_first(self._cache, f"{name}-*")[:1]]:
                found = Products.hold(each, self._context.held)
                if found and (each == folder or not self._has_lost_files(found, self._base_files)):
                    return found
            return self._build(folder, self._base, None, [self._builder.set_up_base])

    def _has_lost_files(self, base: Products, files: inputs.Files) -> bool:
        """Whether `setup` may have made something of a file that is gone, which would stay."""
        return self._config.rebuild is None and not base.files.keys() <= files.keys()

    def _of_tree(self, base: Products | None) -> Products:
        rebuild = self._config.rebuild
        is_stale = not base or self._has_new_dependencies or rebuild is None
        needs_setup = (
            bool(self._config.setup) and is_stale and not (base and base.tree == self._tree)
        )
        if base and not (needs_setup or rebuild):
            return base
        made_from = [self._key, base and base.made_ns, self._tree, rebuild]
        folder = self._cache / f"tree-{inputs.digest(made_from)}"
        if found := Products.hold(folder, self._context.held):
            return found
        if base and self._job.is_writer and not (rebuild or self._has_new_dependencies):
            return base  # its first edit would outdate anything newer
        # One of a fixed number of locks, since they are never removed.
        with locked(self._cache / f"{folder.name[:7]}.lock"):
            if found := Products.hold(folder, self._context.held):
                return found
            if needs_setup and self._tree != self._base_tree:
                return self._set_up_work(folder, base)
            try:
                return self._update(folder, base, needs_setup)
            except SetupFailed as failed:
                failed.blames_work = self._tree != self._base_tree
                raise

    @property
    def _rebuilding(self) -> _Steps:
        return [self._builder.rebuild] if self._config.rebuild else []

    def _update(self, folder: Path, base: Products | None, needs_setup: bool) -> Products:
        """Run `rebuild`, or bring the products of an earlier base up to this one."""
        if not needs_setup:
            return self._build(folder, self._commit, base, self._rebuilding)
        steps = [self._builder.set_up_base, *self._rebuilding]
        try:
            return self._build(folder, self._commit, base, steps)
        except SetupFailed as failed:  # as `mkdir build` does, the second time
            if failed.done.stopped:
                raise
        return self._build(folder, self._commit, None, steps)

    def _set_up_work(self, folder: Path, base: Products | None) -> Products:
        """Run `setup` on an agent's tree, either on top of the base's products or from nothing.

        A failure counts against the work only if the same way works on the base.
        """
        steps = [self._builder.set_up_work, *self._rebuilding]
        starts = [base, None] if base else [None]
        if base:
            self._builder.hosts.update(base.hosts)
            if self._has_new_dependencies or self._has_lost_files(base, self._files):
                starts.reverse()  # what was removed must not linger
        for below in starts:
            try:
                return self._build(folder, self._commit, below, steps)
            except SetupFailed as failed:
                if not base:
                    failed.blames_work = self._has_new_dependencies
                    raise
                if failed.is_cancelled or failed.step == "rebuild" or self._works_on_base(below):
                    failed.blames_work = True
                    raise
                last = failed.done
        raise SetupFailed(dataclasses.replace(last, problem=f"{last.problem}. {_ADVICE}"))

    def _works_on_base(self, below: Products | None) -> bool:
        self._context.log.note("setup failed; trying it in the same way on the base")
        try:
            self._lay(self._base, below)
            self._builder.set_up_work()
        except SetupFailed as failed:
            if failed.is_cancelled:
                raise
            return False
        finally:
            self._context.checkout.lay(self._commit)
        return True

    def _lay(self, commit: str, below: Products | None) -> list[str]:
        self._context.checkout.lay(commit)
        return lending.lend(self._context, below)

    def _build(self, folder: Path, commit: str, below: Products | None, steps: _Steps) -> Products:
        context = self._context
        try:
            not_made = self._lay(commit, below)
            for step in steps:
                step()
            products.discard(folder)
            copied, layered = lending.take(context, folder, below, not_made, self._is_layered)
            Products(
                folder=folder,
                tree=context.store.tree_of(commit),
                copied=copied,
                layered=layered,
                below=below.folder.name if below and below.layered else "",
                hosts=sorted(self._builder.hosts),
                made_ns=time.time_ns(),
            ).save(self._files if commit == self._commit else self._base_files)
        finally:
            context.checkout.lay(self._commit)  # a step may have edited tracked files
        found = Products.hold(folder, context.held)
        assert found, "the newest entry is never pruned"
        products.prune(self._cache)
        return found
