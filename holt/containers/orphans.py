"""What this HOLT_HOME has left in Docker, for `gc`, and whether Docker works, for `doctor`."""

import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass

from holt import holder
from holt.containers import labels
from holt.containers.engine import Engine, Record, Unreachable
from holt.errors import HoltError
from holt.files import holt_home

_PATIENCE = 5.0


@dataclass(frozen=True)
class Orphan:
    kind: str  # container, network, volume (an instance's) or job volume
    name: str
    size_bytes: int | None
    remove: Callable[[], None]


def why_unusable() -> HoltError | None:
    """Why Docker cannot be used, or None if the engine answers."""
    try:
        Engine(patience=_PATIENCE).containers(labels.PROJECT)
    except HoltError as error:
        return error
    return None


def orphans() -> list[Orphan]:
    """The containers, networks and volumes that nothing owns any more.

    In the order in which they can be removed; none if there is no engine. What a job had is one
    once the process that ran the job is dead. Anything else is one once its instance's folder is
    gone.
    """
    if isinstance(why_unusable(), Unreachable):
        return []
    engine, ours = Engine(), f"{labels.HOME}={holt_home()}"
    found = [
        Orphan(
            "container",
            each["Names"][0].lstrip("/"),
            each.get("SizeRw", 0),
            functools.partial(engine.remove_container, each["Id"]),
        )
        for each in engine.containers(ours, sizes=True)
        if _is_abandoned(each)
    ]
    for each in filter(_is_abandoned, engine.networks(ours)):
        remove = functools.partial(engine.remove, "network", each["Id"])
        found.append(Orphan("network", each["Name"], None, remove))
    volumes = {each["Name"]: each for each in engine.volumes(ours) if _is_abandoned(each)}
    for name, size in _volume_sizes(engine, volumes).items():
        kind = "job volume" if labels.HOLDER in volumes[name]["Labels"] else "volume"
        found.append(Orphan(kind, name, size, functools.partial(engine.remove, "volume", name)))
    return found


def _is_abandoned(thing: Record) -> bool:
    marks = thing["Labels"]
    if labels.HOLDER in marks:
        return not holder.is_alive(marks[labels.HOLDER])
    return not (holt_home() / "instances" / marks.get(labels.INSTANCE, "")).exists()


def _volume_sizes(engine: Engine, names: Collection[str]) -> dict[str, int | None]:
    sizes: dict[str, int | None] = dict.fromkeys(names)
    try:
        with engine.trying("measure volumes") as api:
            for volume in api.df()["Volumes"] if names else ():
                if volume["Name"] in sizes and volume["UsageData"]["Size"] >= 0:
                    sizes[volume["Name"]] = volume["UsageData"]["Size"]
    except HoltError:  # it measures one thing at a time, and may be busy
        pass
    return sizes
