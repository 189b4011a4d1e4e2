"""The programs that the two containers run, as command lines and what is sent to them."""

import functools
import io
import re
import shlex
import zipfile
from pathlib import Path

from holt.api import Launch
from holt_plugins.sandboxes.remote import helper
from holt_plugins.sandboxes.remote.layout import HOME

_HERE = Path(__file__).parent
#: Fails in a Python that cannot run the helper.
CHECK_PYTHON = "import sys, hashlib, json, tempfile, zlib; assert sys.version_info >= (3, 9)\n"
_LOAD = """\
import os
left, path = {size}, "{run}/helper.zip"
with open(path, "wb") as file:
    while left:
        left -= file.write(os.read(0, left) or sys.exit(1))
sys.path.insert(0, path)
from {package}.server import main
main()
"""


def runner() -> list[str]:
    """The command of the job's container."""
    return ["/bin/sh", "-c", (_HERE / "templates/runner.sh").read_text()]


def python(program: str) -> list[str]:
    return ["python3", "-I", "-S", "-X", "utf8", "-c", CHECK_PYTHON + program]


def loader(first: str = "") -> list[str]:
    """The command that runs `first`, reads `source()` from its stdin, and becomes the helper."""
    return python(first + _LOAD.format(size=len(source()), run=helper.RUN, package=helper.__name__))


@functools.cache
def source() -> bytes:
    packed, parts = io.BytesIO(), helper.__name__.split(".")
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for count in range(1, len(parts)):
            archive.writestr("/".join([*parts[:count], "__init__.py"]), "")
        for path in sorted((_HERE / "helper").glob("*.py")):
            archive.writestr("/".join([*parts, path.name]), path.read_bytes())
    return packed.getvalue()


def script(launch: Launch) -> str:
    """A launch as a shell script. Its variables travel in this, and in no container's spec."""
    env = {"HOME": HOME, "USER": "agent", **launch.env}
    plain = {name for name in env if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)}
    others = [f"{name}={text}" for name, text in env.items() if name not in plain]
    lines = [
        f"cd {shlex.quote(launch.cwd)} || exit 126",
        "export PATH=" + "".join(f"{shlex.quote(it)}:" for it in launch.path) + '"$PATH"',
        *(f"export {name}={shlex.quote(text)}" for name, text in env.items() if name in plain),
        "exec " + shlex.join([*(["env", *others] if others else []), *launch.argv]),
    ]
    return "\n".join(lines) + "\n"
