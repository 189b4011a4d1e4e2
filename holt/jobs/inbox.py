"""Messages from a person to a job that is running."""

import threading
from collections.abc import Callable, Iterable
from typing import Literal

from holt.blackboard.records import Artefact
from holt.text import readable

#: Within the agent's turn, in a prompt that follows the turn, or not in this job at all.
Way = Literal["this_turn", "next_prompt", "next_job"]


class Inbox:
    """Holds a job's messages until its driver takes them. Any thread may `put` one."""

    def __init__(self, *, is_open: bool = False) -> None:
        self._is_open = is_open
        self._lock = threading.Lock()
        self._seen: set[str] = set()
        self._waiting: dict[str, str] = {}
        self._deliver: Callable[[str], bool] = lambda text: False

    @property
    def is_open(self) -> bool:
        return self._is_open

    def put(self, message: Artefact) -> Way:
        with self._lock:
            if message.id in self._seen:
                return "next_prompt"
            if not self._is_open:
                return "next_job"
            self._seen.add(message.id)
            if self._deliver(text := readable(message.payload)):
                return "this_turn"
            self._waiting[message.id] = text
            return "next_prompt"

    def skip(self, ids: Iterable[str]) -> None:
        """Leave out messages that the first prompt holds already."""
        with self._lock:
            for each in ids:
                self._seen.add(each)
                self._waiting.pop(each, None)

    def connect(self, deliver: Callable[[str], bool]) -> None:
        """Offer each message to a running program. One that it declines waits for a prompt."""
        with self._lock:
            self._deliver = deliver
            self._waiting = {key: it for key, it in self._waiting.items() if not deliver(it)}

    def take(self, *, is_last: bool = False) -> list[str]:
        """The messages that wait. With `is_last`, finding none closes the inbox."""
        with self._lock:
            texts, self._waiting = list(self._waiting.values()), {}
            self._is_open &= bool(texts) or not is_last
            return texts

    def close(self) -> None:
        with self._lock:
            self._is_open = False
