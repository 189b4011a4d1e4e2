"""`up`, `down`, `destroy`, `list` and `url`."""

import dataclasses
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from holt.api import Command, Lister, ShowOne, UsageError
from holt.service import instances
from holt_plugins.views.terminal import confirms

_FIELDS = tuple(field.name for field in dataclasses.fields(instances.Summary))
_Record = tuple[Sequence[str], Sequence[Any]]


class Up(ShowOne):
    """Start this workspace's instance in the background, or resume it."""

    topic = "everyday commands"
    examples = ("holt up", "holt up --reload", "holt up --name review-bot --runtime docker")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("-n", "--name", help="the instance's name (default: default-N)")
        parser.add_argument(
            "--runtime",
            choices=("auto", "local", "docker"),
            default="auto",
            help="where Redis and the orchestrator run (default: local if Redis is installed)",
        )
        way = parser.add_mutually_exclusive_group()
        way.add_argument(
            "--force", action="store_true", help="start a second instance for this workspace"
        )
        way.add_argument(
            "--reload", action="store_true", help="load a changed holt.yml, and stop no job"
        )

    def take_action(self, parsed_args: Namespace) -> _Record:
        service = self.context.service(parsed_args.name)
        if parsed_args.reload:
            started = instances.reload(service)
        else:
            started = instances.up(service, parsed_args.runtime, force=parsed_args.force)
        self.say(f"✓ Instance '{started.name}' is up, with {', '.join(service.config.agents)}")
        return _FIELDS, dataclasses.astuple(started)


class Down(ShowOne):
    """Stop an instance. All its data is kept, and `up` resumes its unfinished work."""

    topic = "everyday commands"
    examples = ("holt down", "holt down --name default-2")
    uses_instance = True

    def take_action(self, parsed_args: Namespace) -> _Record:
        stopped = instances.down(self.context.service(parsed_args.name))
        self.say(f"✓ Instance '{stopped.name}' is stopped. `holt up` resumes it.")
        return _FIELDS, dataclasses.astuple(stopped)


class Destroy(ShowOne):
    """Stop an instance and delete its record, logs and caches for good.

    Branches and refs that it added to your repository stay, and unmerged ones that `gc` removed
    are put back.
    """

    topic = "instances and their data"
    examples = ("holt destroy --yes",)
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("-y", "--yes", action="store_true", help="do not ask first")

    def take_action(self, parsed_args: Namespace) -> _Record:
        instance = self.context.instance_for(parsed_args.name)
        question = f"Delete instance '{instance.name}' and all its records?"
        if not (parsed_args.yes or confirms(self, question)):
            raise UsageError(
                "destroy needs confirmation",
                f"It deletes every record of instance '{instance.name}'. Nothing was deleted.",
                f"If you mean it:\n  holt destroy --name {instance.name} --yes",
            )
        destroyed = instances.destroy(self.context.service(parsed_args.name))
        self.say(f"✓ Instance '{instance.name}' is destroyed")
        return _FIELDS, dataclasses.astuple(destroyed)


class List(Lister):
    """List all your instances, running or not."""

    topic = "instances and their data"
    examples = ("holt list", "holt list -f json")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "-j",
            "--json",
            action="store_const",
            dest="formatter",
            const="json",
            help="the same as -f json",
        )

    def take_action(self, parsed_args: Namespace) -> _Record:
        if not (found := instances.every(self.context.service())):
            self.say("There are no instances. `holt up` starts one.")
        return _FIELDS, [dataclasses.astuple(it) for it in found]


class Url(Command):
    """Print the blackboard's Redis URL, with its password."""

    topic = "instances and their data"
    examples = ('redis-cli -u "$(holt url)" ping',)
    uses_instance = True

    def take_action(self, parsed_args: Namespace) -> None:
        print(instances.url(self.context.service(parsed_args.name)), file=self.app.stdout)
