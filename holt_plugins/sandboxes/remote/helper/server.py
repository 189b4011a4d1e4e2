"""The helper's main loop: it reads holt's frames, and answers each request in turn."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import select
import sys
from typing import Any

from holt_plugins.sandboxes.remote.helper import ALIVE, PATIENCE, frames
from holt_plugins.sandboxes.remote.helper.requests import Requests
from holt_plugins.sandboxes.remote.helper.tunnel import in_background


def main() -> None:
    sender = frames.Sender(_write)
    requests = Requests(sender)
    asked: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
    in_background(_answer, requests, asked, sender)
    try:
        _listen(requests, asked)
    except (OSError, frames.Damaged) as error:
        print(error, file=sys.stderr, flush=True)
    with contextlib.suppress(OSError):
        os.unlink(ALIVE)
    os._exit(0)  # which closes the runner's pipes, and so ends the job's container


def _listen(requests: Requests, asked: queue.SimpleQueue[dict[str, Any]]) -> None:
    """Until holt hangs up or falls silent."""
    parser = frames.Parser()
    while select.select([0], [], [], PATIENCE)[0] and (data := os.read(0, 1 << 20)):
        with contextlib.suppress(FileNotFoundError):
            os.utime(ALIVE)
        for kind, body in parser.feed(data):
            if kind == frames.ARCHIVE:
                requests.spool(body)
            elif kind == frames.TUNNEL:
                requests.tunnel.receive(body)
            elif kind == frames.STDIN and requests.running:
                requests.running.stdin.put(body)
            elif kind == frames.MESSAGE and (message := json.loads(body))["ask"] != "kill":
                asked.put(message)
            elif kind == frames.MESSAGE and requests.running:
                requests.running.kill()


def _answer(
    requests: Requests, asked: queue.SimpleQueue[dict[str, Any]], sender: frames.Sender
) -> None:
    while True:
        request = asked.get()
        try:
            sender.tell(answer=getattr(requests, request.pop("ask"))(**request))
        except frames.Damaged as error:
            sender.tell(damaged=str(error))
        except Exception as error:
            sender.tell(failed=str(error) or repr(error))


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
