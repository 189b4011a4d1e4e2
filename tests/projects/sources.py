"""Downloads a released package with its index's own client, and makes the changes to try on it."""

import ast
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

# What packaging added. A repository has none of it, and PKG-INFO would stand in for the tag.
_PACKAGING = shutil.ignore_patterns("PKG-INFO", "*.egg-info", ".cargo-ok", "Cargo.toml.orig")


def download(package, cache, destination):
    """Put the package's files in `destination`. `cache` keeps them for the next run."""
    kept = cache / f"{package.index}-{package.name}-{package.version}"
    if not kept.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            fetch = _from_pypi if package.index == "pypi" else _from_crates
            shutil.copytree(fetch(package, Path(scratch)), f"{scratch}/whole", ignore=_PACKAGING)
            Path(scratch, "whole").rename(kept)
    shutil.copytree(kept, destination, dirs_exist_ok=True)


def _from_pypi(package, folder):
    wanted = ["--no-deps", "--no-binary", package.name, f"{package.name}=={package.version}"]
    _run([sys.executable, "-m", "pip", "download", *wanted], folder)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder / "unpacked", filter="data")
    return next((folder / "unpacked").iterdir())


def _from_crates(package, folder):
    (folder / "Cargo.toml").write_text(
        '[package]\nname = "download"\nversion = "0.0.0"\n[lib]\npath = "lib.rs"\n[workspace]\n'
        f'[dependencies]\n{package.name} = "={package.version}"\n'
    )
    crates = json.loads(_run(["cargo", "metadata", "--format-version=1"], folder))["packages"]
    return next(Path(it["manifest_path"]).parent for it in crates if it["name"] == package.name)


def _run(argv, folder):
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"cannot download: {done.stderr[-1000:]}")
    return done.stdout


def harmless(package, text):
    comment = {".py": "# A remark.", ".c": "/* A remark. */", ".rs": "// A remark."}
    return f"{text}{comment[Path(package.path).suffix]}\n"


def broken(package, text):
    """The file with one function that does nothing of use. It still compiles, and still loads."""
    if package.path.endswith(".py"):
        definitions = (it for it in ast.walk(ast.parse(text)) if isinstance(it, ast.FunctionDef))
        first = [it for it in definitions if it.name == package.function][-1].body[0]
        lines = text.splitlines(keepends=True)
        lines.insert(first.lineno - 1, " " * first.col_offset + "return None\n")
        return "".join(lines)
    is_rust = package.path.endswith(".rs")
    body = re.search(rf"(?m)(fn |^){package.function}\b[^{{;]*\{{", text).end()
    statement = "if true { panic!() }" if is_rust else "if (1) { Py_RETURN_NONE; }"
    return f"{text[:body]} {statement}{text[body:]}"
