"""`setup`, `rebuild` and `copy`: the files that a job needs but that no commit holds."""

from holt.jobs.setup.building import SetupFailed
from holt.jobs.setup.cache import SetupCache

__all__ = ["SetupCache", "SetupFailed"]
