"""`plugins`, `help` and `complete`: the commands that look at all the others."""

import shutil
import sys
import textwrap
from argparse import REMAINDER, SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from holt import plugins
from holt.cli.commands import Command, Lister
from holt.cli.completion import completions
from holt.text import first_line, for_stream

if TYPE_CHECKING:
    pass

_TOPICS = (
    *("everyday commands", "steering a workflow", "looking closer"),
    *("jobs with no instance", "publishing", "instances and their data", "holt itself"),
)
_OTHERS = "other commands"
_BASH = """\
_holt() {
    local cur=${COMP_WORDS[COMP_CWORD]} word words=()
    if ((COMP_CWORD == 1)) && [[ $cur != -* ]]; then
        COMPREPLY=($(compgen -W '@COMMANDS@' -- "$cur"))
        return
    fi
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word == = ]] || words+=("$word")  # bash splits --flag=value in three
    done
    [[ $cur == = ]] && cur=
    COMPREPLY=()
    while IFS= read -r word; do
        COMPREPLY+=("$word")
    done < <("${COMP_WORDS[0]}" complete --prefix="x$cur" --words "${words[@]}" 2>/dev/null)
    [[ ${COMPREPLY[0]-} == */ ]] && compopt -o nospace 2>/dev/null
    return 0
}
complete -o default -F _holt holt
"""


class Plugins(Lister):
    """List every command, driver, sandbox and publisher, and why any cannot load."""

    topic = "holt itself"
    examples = ("holt plugins", "holt plugins -f json")

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Any]]:
        return ("kind", "name", "distribution", "version", "error"), [
            (
                kind,
                plugins.name_of(entry),
                plugins.distribution_of(entry),
                entry.dist.version if entry.dist else None,
                self._holt.examine(entry).problem or None,
            )
            for group, kind in plugins.NOUNS.items()
            for entry in plugins.declared(group)
        ]


class Help(Command):
    """List the commands, or explain one."""

    topic = "holt itself"
    examples = ("holt help", "holt help forage")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("words", nargs="*", metavar="COMMAND", help="the command to explain")

    def take_action(self, parsed_args: Namespace) -> None:
        app, words = self._holt, parsed_args.words
        group = " ".join([*words, ""])
        if words and (
            app.command_manager.name_in(words)
            or not any(name.startswith(group) for name in app.command_manager.commands)
        ):
            text = app.build_command(words)[1].format_help()
        else:
            text = self._overview(group)
        print(for_stream(text, app.stdout).rstrip(), file=app.stdout)

    def _overview(self, group: str) -> str:
        app, summaries = self._holt, {}
        topics: dict[str, list[str]] = {topic: [] for topic in _TOPICS}
        for entry in plugins.declared(plugins.COMMANDS):
            if not (name := plugins.name_of(entry)).startswith(group):
                continue
            origin = "" if plugins.is_built_in(entry) else f" ({plugins.distribution_of(entry)})"
            found = app.examine(entry)
            if found.problem:
                self.warn(f"plugin '{name}'{origin}: {first_line(found.problem, 200)}")
            else:
                summaries[name] = found.summary + origin
                topics.setdefault(found.topic or _OTHERS, []).append(name)
        width = max(map(len, summaries), default=0)
        room = shutil.get_terminal_size().columns if app.stdout.isatty() else sys.maxsize
        wrapper = textwrap.TextWrapper(max(room, width + 20), subsequent_indent=" " * (width + 4))
        lines = []
        for topic, names in topics.items():
            rows = [wrapper.fill(f"  {name:{width}}  {summaries[name]}") for name in sorted(names)]
            lines += [f"{topic}:", *rows, ""] if rows else []
        ending = (
            "`quit` or Ctrl-D exits." if app.interactive_mode else "`holt` alone opens a shell."
        )
        hint = f"`holt help COMMAND` shows a command's flags and examples. {ending}"
        return "\n".join([app.parser.format_help(), *lines, hint])


class Complete(Command):
    """Print the bash script that makes Tab complete commands, flags, instances and IDs."""

    topic = "holt itself"
    examples = ('eval "$(holt complete)"    # in ~/.bashrc',)

    def add_arguments(self, parser: ArgumentParser) -> None:
        # The script's question. It puts an x before the prefix, since argparse would drop a `--`.
        parser.add_argument("--prefix", help=SUPPRESS)
        parser.add_argument("--words", nargs=REMAINDER, default=[], help=SUPPRESS)

    def take_action(self, parsed_args: Namespace) -> None:
        if parsed_args.prefix:
            words, prefix = parsed_args.words, parsed_args.prefix[1:]
            text = "".join(f"{word}\n" for word in completions(self._holt, words, prefix))
        else:
            names = (it for it in completions(self._holt, [], "") if it.replace("-", "").isalnum())
            text = _BASH.replace("@COMMANDS@", " ".join(names))
        self.app.stdout.write(text)
