"""Holt's end of the stream to a helper. Nothing that comes over it is trusted."""

import contextlib
import json
import queue
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from holt.api import HoltError
from holt.text import first_line, printable
from holt_plugins.sandboxes.remote import program
from holt_plugins.sandboxes.remote.helper import archives, frames, tunnel, unpacking
from holt_plugins.sandboxes.remote.machine import Containers

SILENCE = 45.0  # nine heartbeats
_TICK = 1.0


class Link:
    """Asks the helper one thing at a time, and takes in what it sends meanwhile.

    Changes are applied only to the `folders`, by volume, and connections lead only to `forwards`.
    `on_output` gets each frame of output, and None with each answer. Making one waits until the
    helper answers, and removes the containers if it does not.
    """

    def __init__(self, containers: Containers) -> None:
        self.containers = containers
        self.folders: Mapping[int, Path] = {}
        self.forwards: Mapping[int, Path] = {}
        self.on_output: Callable[[tuple[int, bytes] | None], None] = lambda frame: None
        self.is_lost = False
        self._stream = containers.stream
        self._answers: queue.SimpleQueue[Mapping[str, Any]] = queue.SimpleQueue()
        self._arriving: tuple[Path, archives.Spool] | None = None
        with contextlib.suppress(OSError):
            self._stream.send(program.source())
        self.sender = frames.Sender(self._stream.send)
        self._tunnel = tunnel.Tunnel(
            lambda data: self.sender.send(frames.TUNNEL, data),
            lambda port: tunnel.dial(self.forwards[port]),
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        with contextlib.ExitStack() as undo:
            undo.callback(self.close)
            self.has_cache = self.ask("greet") is True
            undo.pop_all()

    def ask(self, request: str, **arguments: Any) -> Any:
        self.request(request, **arguments)
        return self.answer()

    def request(self, request: str, **arguments: Any) -> None:
        self.sender.post(frames.MESSAGE, json.dumps({"ask": request, **arguments}).encode())

    def answer(self) -> Any:
        """Wait for the answer to the last request. Raises `HoltError`."""
        message = self._answers.get()
        if "answer" in message:
            return message["answer"]
        self.is_lost = True
        self._answers.put(message)  # for whoever asks next
        if "failed" in message:
            raise HoltError(
                "could not copy the job's files or start its process",
                printable(first_line(str(message["failed"]), 500)),
                "Remove that cause, and try again.",
            )
        raise self.containers.explain_loss(printable(str(message.get("damaged"))[:200]))

    def send_archive(self, volume: int, pieces: Iterable[bytes]) -> None:
        seal: dict[str, Any] = {}
        with contextlib.suppress(frames.Broken):  # the answer says what became of the stream
            seal = archives.send(self.sender, pieces)
        self.ask("unpack", volume=volume, seal=seal)

    def close(self) -> None:
        self._stream.hang_up()
        self._reader.join()
        self.containers.close()

    def _read(self) -> None:
        try:
            last = {"damaged": self._follow()}
        except frames.Damaged as error:
            last = {"damaged": str(error)}
        except (unpacking.Refused, OSError) as error:
            last = {"failed": str(error)}
        except Exception as error:
            last = {"damaged": f"the helper sent nonsense ({error!r})"}
        self.is_lost = True
        self._stream.hang_up()
        self.sender.close()
        self._tunnel.close()
        self._drop_spool()
        self._answers.put(last)
        self.on_output(None)

    def _follow(self) -> str:
        """Read until the stream ends, and say how it did."""
        parser, silence = frames.Parser(), 0.0
        while silence < SILENCE:
            began = time.monotonic()
            if (data := self._stream.receive(_TICK)) is None:
                return "the connection ended before the job's result came"
            # Time in which holt itself was paused does not count.
            silence = 0 if data else silence + min(time.monotonic() - began, _TICK)
            for kind, body in parser.feed(data):
                self._take(kind, body)
        return f"nothing came from it for {SILENCE:.0f}s"

    def _take(self, kind: int, body: bytes) -> None:
        if kind in (frames.STDOUT, frames.STDERR):
            self.on_output((kind, body))
        elif kind == frames.TUNNEL:
            self._tunnel.receive(body)
        elif kind == frames.ARCHIVE and self._arriving:
            self._arriving[1].add(body)
            if self._arriving[1].size > unpacking.MOST_BYTES * 1.1:  # with room for the names
                raise unpacking.Refused(unpacking.TOO_LARGE)
        elif kind == frames.MESSAGE:
            self._take_message(json.loads(body))

    def _take_message(self, message: dict[str, Any]) -> None:
        if "changes_in" in message:
            self._drop_spool()
            folder = self.folders[message["changes_in"]]
            self._arriving = folder, archives.Spool(str(folder))
        elif "seal" in message and self._arriving:
            folder, spool = self._arriving
            spool.check(message["seal"])
            unpacking.unpack(spool.file, str(folder))
            self._drop_spool()
        else:
            self.on_output(None)  # first, or it might go to a process that starts on this answer
            self._answers.put(message)

    def _drop_spool(self) -> None:
        if self._arriving:
            with contextlib.suppress(OSError):
                self._arriving[1].file.close()
            self._arriving = None
