"""Names a host process in a label, such that a later one with its ID is not taken for it."""

import psutil


def this_process() -> str:
    process = psutil.Process()
    return f"{process.pid}@{process.create_time():.0f}"


def is_alive(holder: str) -> bool:
    pid, _, started = holder.partition("@")
    try:
        process = psutil.Process(int(pid))
        # Start times are reckoned from the boot, which seems to move when the clock is set.
        same = abs(process.create_time() - float(started)) < 60
        return same and process.status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, ValueError):
        return False
