"""Three Linux calls that portable builds of Python, such as conda's, leave out of `os`."""

import os
import signal
from typing import Any

_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434  # glibc wraps these only from 2.36
_MFD_CLOEXEC = 1


def memory_file(name: str) -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create(name)
    return _libc("memfd_create", name.encode(), _MFD_CLOEXEC)


def open_process(pid: int) -> int:
    """A descriptor that stays with this process, even if its ID is used again."""
    if hasattr(os, "pidfd_open"):
        return os.pidfd_open(pid)
    return _libc("syscall", _PIDFD_OPEN, pid, 0)


def kill_process(descriptor: int) -> None:
    if hasattr(signal, "pidfd_send_signal"):
        signal.pidfd_send_signal(descriptor, signal.SIGKILL)
    else:
        _libc("syscall", _PIDFD_SEND_SIGNAL, descriptor, signal.SIGKILL, None, 0)


def _libc(function: str, *arguments: Any) -> int:
    import ctypes

    words = (ctypes.c_long(it) if isinstance(it, int) else it for it in arguments)
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*words)
    if result < 0:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return result
