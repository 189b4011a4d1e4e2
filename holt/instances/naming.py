"""Gives a new instance a name that nothing else has, here or in its runtime."""

import contextlib
import itertools
import re
import secrets
from pathlib import Path

from holt.blackboard.records import new_id
from holt.errors import HoltError
from holt.files import holt_home, locked, remove
from holt.instances.instance import Instance, instances_folder
from holt.instances.runtime import NameTaken
from holt.instances.runtimes import runtime_named


def register(root: Path, name: str | None, runtime: str) -> tuple[Instance, bool]:
    """Name and record a new instance. Return it, and whether its folder is new too."""
    if name:
        return _take(name, root, runtime)
    numbers = itertools.count(_highest_default() + 1)
    while True:
        try:
            return _take(f"default-{next(numbers)}", root, runtime)
        except NameTaken:
            continue


def _highest_default() -> int:
    names = (folder.name for folder in instances_folder().glob("default-*"))
    numbers = [int(found[1]) for name in names if (found := re.fullmatch(r"default-(\d+)", name))]
    return max(numbers, default=0)


def _take(name: str, root: Path, runtime: str) -> tuple[Instance, bool]:
    instance = Instance(
        name=name, workspace=root, runtime=runtime, _password=secrets.token_hex(24), _owner=new_id()
    )
    record = instance._folder / "instance.json"
    with contextlib.ExitStack() as undo:
        with locked(holt_home() / "instances.lock"):  # nothing slow may happen under this lock
            if record.exists():
                raise _belongs_elsewhere(name)
            is_new = not instance._folder.exists()
            undo.callback(remove, instance._folder if is_new else record)
            instance._save()
        instance = runtime_named(runtime).claim(instance)
        instance._save()
        undo.pop_all()
    return instance, is_new


def _belongs_elsewhere(name: str) -> HoltError:
    return NameTaken(
        f"instance '{name}' already exists",
        f"It belongs to another workspace:\n  {Instance._load(name).workspace}",
        "Choose another name, or leave out --name.",
    )
