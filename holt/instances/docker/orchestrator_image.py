"""The orchestrator's image: a base with Python, plus the installed holt and redis-py."""

import json
from pathlib import Path

import holt
from holt.containers import images
from holt.containers.engine import Engine
from holt.containers.images import Image, Say
from holt.errors import HoltError

FOLDER = "/opt/holt"
_PACKAGES = ("blackboard", "config", "orchestrator")
# Before Python 3.11.3, redis-py imports this for its asyncio client, which holt does not use.
_ASYNC_TIMEOUT = b"from asyncio import timeout\n"
# Importing it proves the base fit, and leaves bytecode for a quick start.
_TRIAL = f"import sys; sys.path.insert(0, '{FOLDER}'); import holt.orchestrator.__main__"


def compose(engine: Engine, base: Image, say: Say) -> Image:
    steps = [f"COPY site {FOLDER}", f"RUN {json.dumps(['python3', '-c', _TRIAL])}"]
    try:
        return images.compose(engine, "holt-orchestrator", base, _sources(), steps, say)
    except images.BuildFailed as error:
        raise HoltError(
            f"could not build the orchestrator's image on {base.name}",
            error.explanation,
            "services.orchestrator.base_image in holt.yml must have python3, 3.11 or later.",
        ) from error


def _sources() -> dict[str, Path | bytes]:
    import redis

    ours, theirs = Path(holt.__file__).parent, Path(redis.__file__).parent
    needed = [
        *ours.glob("*.py"),
        *(it for name in _PACKAGES for it in ours.glob(f"{name}/**/*.py")),
    ]
    sources: dict[str, Path | bytes] = {"site/async_timeout.py": _ASYNC_TIMEOUT}
    for package, files in ((ours, needed), (theirs, theirs.rglob("*.py"))):
        # Resolved, since some installers link each file to a cache.
        sources |= {f"site/{it.relative_to(package.parent)}": it.resolve() for it in files}
    return sources
