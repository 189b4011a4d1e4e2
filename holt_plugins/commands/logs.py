"""`logs`: what agents and holt's own processes printed."""

import codecs
import re
import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from holt.api import Command
from holt.service import logs, transcripts
from holt.text import printable
from holt_plugins.commands.completion import offer
from holt_plugins.commands.filters import limit

_POLL_SECONDS = 0.15
_CHUNK = 1 << 16
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


class Logs(Command):
    """Show an agent's output, while it runs or afterwards."""

    topic = "looking closer"
    examples = (
        "holt logs Coder --follow",
        "holt logs 9b1c04d7 --full",
        "holt logs orchestrator --tail 20",
    )
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        meaning = (
            f"an agent's name, the ID of a job or a workflow, or one of {', '.join(logs.PROCESSES)}"
        )
        offer(parser.add_argument("subject", metavar="ROLE|JOB", help=meaning), logs.subjects)
        parser.add_argument(
            "-f",
            "--follow",
            action="store_true",
            help="go on printing: until a job or workflow ends, or else until Ctrl-C",
        )
        parser.add_argument("--tail", type=limit, metavar="N", help="start N lines from the end")
        parser.add_argument(
            "--full",
            action="store_true",
            help="the whole transcript: also the prompt, and each tool's input and output",
        )

    def take_action(self, parsed_args: Namespace) -> None:
        find = transcripts.find if parsed_args.full else logs.find
        subject = find(self.context.service(parsed_args.name), parsed_args.subject)
        files = subject.files()
        if not files:
            self.say(f"{parsed_args.subject} has no log yet.")
        self._offsets = (
            {} if parsed_args.tail is None else logs.tail_offsets(files, parsed_args.tail)
        )
        self._current: Path | None = None
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._is_mid_line = False
        try:
            while True:
                # Asked first, to miss no last words.
                goes_on = parsed_args.follow and subject.may_grow()
                for path in subject.files():
                    self._print_new(path)
                if not goes_on:
                    return
                time.sleep(_POLL_SECONDS)
        finally:
            self._end_line()

    def _print_new(self, path: Path) -> None:
        # A transcript begins as a copy of the log, which may have been followed until then.
        offset = self._offsets.get(path, self._offsets.get(path.with_suffix(".log"), 0))
        try:
            if (size := path.stat().st_size) == offset:
                return
            file = open(path, "rb")  # noqa: SIM115 - only the opening is guarded
        except FileNotFoundError:  # `gc` took it
            return
        if path.with_suffix("") != self._current and path.parent.parent.name == "jobs":
            self._end_line()
            self.say(f"==> {path.parent.name}, job {path.name[:8]}, attempt {_attempt(path)} <==")
        self._current = path.with_suffix("")
        with file:
            file.seek(offset if offset < size else 0)
            while chunk := file.read(_CHUNK):
                self._write(chunk)
            self._offsets[path] = file.tell()

    def _write(self, chunk: bytes) -> None:
        if self.app.stdout.isatty():
            self.app.stdout.write(printable(_COLOUR_CODE.sub("", self._decoder.decode(chunk))))
            self._is_mid_line = not chunk.endswith(b"\n")
        else:
            sys.stdout.buffer.write(chunk)
        self.app.stdout.flush()

    def _end_line(self) -> None:
        """End an unfinished line on a terminal, before the next heading or the prompt."""
        if self._is_mid_line:
            self._write(b"\n")


def _attempt(log: Path) -> str:
    return log.stem.rpartition("-")[2]
