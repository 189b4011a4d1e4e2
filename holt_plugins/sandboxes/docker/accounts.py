"""Gives a container's user a name and the host's time zone, which no image knows of."""

import hashlib
import io
import tarfile
from collections.abc import Iterator

from holt.api import Launch, Share
from holt.containers.engine import unless_status
from holt.containers.images import Image
from holt.files import holt_home, private_folder, write_atomically
from holt_plugins.sandboxes import account
from holt_plugins.sandboxes.docker.containers import Containers
from holt_plugins.sandboxes.docker.layout import HOME
from holt_plugins.sandboxes.docker.ownership import Ids


def shares(containers: Containers, launch: Launch, image: Image, user: Ids) -> Iterator[Share]:
    """The image's own account files with the job's user added, and the time zone's file."""
    ours, (zone, zone_file) = account.files(user, HOME), account.time_zone()
    key = hashlib.sha256(repr([image.id, ours, zone]).encode()).hexdigest()[:16]
    folder = private_folder(holt_home() / "etc" / key)
    folder.touch()  # or it would be cleared away as unused
    if missing := [name for name in ours if not (folder / name).exists()]:
        for name, theirs in _read_etc(containers, launch, image, missing).items():
            write_atomically(folder / name, ours[name].encode() + theirs)
    yield from (Share(folder / name, f"/etc/{name}") for name in ours)
    if zone_file:  # a copy, since an engine in a virtual machine sees only some of the host
        if not (folder / "zone").exists():
            write_atomically(folder / "zone", zone_file.read_bytes())
        yield Share(folder / "zone", f"/usr/share/zoneinfo/{zone}")


def _read_etc(
    containers: Containers, launch: Launch, image: Image, names: list[str]
) -> dict[str, bytes]:
    """Files of an image's /etc, from a container that never starts. A missing one is empty."""
    engine, found = containers.engine, dict.fromkeys(names, b"")
    container = containers.create(launch, "reader", {"Image": image.id, "Entrypoint": ["true"]})
    try:
        for name in names:
            with unless_status(404), engine.trying(f"read {image.name}") as api:
                packed = b"".join(api.get_archive(container, f"/etc/{name}")[0])
                with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
                    if (entry := archive.getmember(name)).isfile():
                        found[name] = packed[entry.offset_data :][: entry.size]
    finally:
        engine.remove_container(container)
    return found
