"""Who a job is inside a sandbox: the user and the time zone that test suites ask about."""

import os
import re
from pathlib import Path

USER = "agent"
_SHELL = "/bin/sh"
_ZONES = Path("/usr/share/zoneinfo")


def variables(home: str) -> dict[str, str]:
    return {"HOME": home, "USER": USER, "LOGNAME": USER, "SHELL": _SHELL}


def files(ids: tuple[int, int], home: str) -> dict[str, str]:
    """The lines that the job's user needs at the top of these files of /etc."""
    return {
        "passwd": f"{USER}:x:{ids[0]}:{ids[1]}:{USER}:{home}:{_SHELL}\n",
        "group": f"{USER}:x:{ids[1]}:\n",
        # With it git makes up an identity, where a test has cleaned its environment.
        "mailname": "agents.holt.invalid\n",
    }


def time_zone() -> tuple[str, Path | None]:
    """The user's zone as TZ spells it, and its file. '' stands for UTC, or for no known name."""
    setting = os.environ.get("TZ", "/etc/localtime").removeprefix(":")
    if not os.path.isabs(setting):
        name, file = setting, _ZONES / setting
    else:
        file = Path(setting).resolve()
        name = "".join(re.findall(r"/zoneinfo[^/]*/(.+)", str(file)))
    if name.removeprefix("Etc/") == "UTC":
        return "", None
    return name, file if name and ".." not in name and file.is_file() else None
