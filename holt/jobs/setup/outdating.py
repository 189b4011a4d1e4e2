"""Makes build tools see that products came from another tree, so that they build again."""

import os
import re
import time

from holt.jobs.context import JobContext
from holt.jobs.setup import inputs
from holt.jobs.setup.products import Products

_SECOND = 1_000_000_000
_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py")
_EXTENSION = re.compile(r"\.(abi3|cpython-[\w-]+|pypy[\w-]+)\.so$")


def touch_changes(context: JobContext, products: Products) -> None:
    """Make the files that changed since the build newer than its products, for `make` to see."""
    if products.tree == context.store.tree_of(context.checkout.start):
        return
    files = inputs.files_of(context, context.checkout.start)
    # Some tools compare whole seconds, and files are stamped by a clock that lags a little.
    next_second = (products.made_ns // _SECOND + 1.02) - time.time()
    time.sleep(min(max(next_second, 0), 1.02))
    context.checkout.touch([path for path, it in files.items() if products.files.get(path) != it])


def touch_manifests(context: JobContext) -> None:
    """uv builds a project again only when its manifest seems to have changed."""
    files = inputs.files_of(context, context.checkout.start)
    context.checkout.touch([it for it in files if os.path.basename(it) in _PYTHON_MANIFESTS])


def python_extensions(context: JobContext) -> list[str]:
    """Those that were built beside their sources.

    Installing succeeds if an optional one no longer compiles, and leaves the old one in use.
    """
    return [path for path in context.checkout.laid().lent if _EXTENSION.search(path)]
