"""Recognises AppArmor's refusal of bubblewrap, the default since Ubuntu 24.04."""

import re
import shutil
from pathlib import Path

_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
# The namespace is granted, but with no rights in it, so the first thing done there fails.
_REFUSAL = re.compile(r"uid map: Permission denied|RTM_NEW(ADDR|LINK): Operation not permitted")


def advice(refusal: str) -> str:
    """The cause and the cure, if what bubblewrap said points to AppArmor, and else ''."""
    try:
        is_restricted = _SWITCH.read_text().strip() == "1"
    except OSError:
        is_restricted = False
    program = shutil.which("bwrap")
    if not (program and (is_restricted or _REFUSAL.search(refusal))):
        return ""
    profile = f"abi <abi/4.0>, profile bwrap {program} flags=(unconfined) {{ userns, }}"
    return (
        f"{'AppArmor' if is_restricted else 'Most likely AppArmor'} denies it user namespaces, "
        "as on Ubuntu 24.04 and later. To allow them for bubblewrap alone:\n"
        f"  echo '{profile}' | sudo tee /etc/apparmor.d/bwrap\n"
        "  sudo apparmor_parser --replace /etc/apparmor.d/bwrap"
    )
