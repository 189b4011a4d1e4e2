"""Settings that come from the environment, where each has a HOLT_ and a HOLON_ name."""

import os
from collections.abc import Mapping
from pathlib import Path

PREFIXES = ("HOLT_", "HOLON_")
#: Those that are about the agent itself. A bundle gets them, and a spec may set them.
AGENT_SETTINGS = (
    *("MODEL", "FALLBACK_MODEL", "CLAUDE_DRIVER", "CLAUDE_MOCK_FIXTURE", "CLAUDE_CODE_VERSION"),
    *("HEARTBEAT_SECONDS", "QUERY_TIMEOUT_SECONDS"),
    *("RESPONSE_IDLE_TIMEOUT_SECONDS", "RESPONSE_TOTAL_TIMEOUT_SECONDS"),
)


def setting(name: str, environ: Mapping[str, str] = os.environ) -> str:
    """The value of HOLT_`name`, else of HOLON_`name`, else ''."""
    values = (environ.get(prefix + name, "").strip() for prefix in PREFIXES)
    return next(filter(None, values), "")


def is_on(name: str, environ: Mapping[str, str] = os.environ) -> bool:
    return setting(name, environ).lower() in ("1", "true", "yes", "on")


def cache_dir(environ: Mapping[str, str] = os.environ) -> Path:
    """The folder for what can be fetched again. It may not exist yet."""
    import platformdirs

    chosen = setting("CACHE_DIR", environ) or platformdirs.user_cache_dir("holt")
    return Path(chosen).expanduser().resolve()
