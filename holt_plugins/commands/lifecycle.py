"""`up`, `down`, `destroy`, `list` and `url`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from holt.api import Command, Instance, Lister, Resolver, ShowOne, UsageError
from holt.instances.resolver import STOPPED, uptime

_FIELDS = ("name", "status", "runtime", "workspace", "redis_port", "uptime")
_Record = tuple[Sequence[str], Sequence[Any]]


def _row(instance: Instance, status: str) -> tuple[Any, ...]:
    is_up = status not in (STOPPED, "Destroyed")
    port, running_for = (instance.redis_port, uptime(instance)) if is_up else (None, None)
    return instance.name, status, instance.runtime, str(instance.workspace), port, running_for


class Up(ShowOne):
    """Start this workspace's instance in the background, or resume it."""

    examples = ("holt up", "holt up --name review-bot --runtime docker")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("-n", "--name", help="the instance's name (default: default-N)")
        parser.add_argument(
            "--runtime",
            choices=("auto", "local", "docker"),
            default="auto",
            help="where Redis and the orchestrator run (default: local if Redis is installed)",
        )
        parser.add_argument(
            "--force", action="store_true", help="start a second instance for this workspace"
        )

    def take_action(self, parsed_args: Namespace) -> _Record:
        from holt.instances import lifecycle

        config = self.context.config
        instance = lifecycle.up(
            self.context.workspace,
            config,
            self.say,
            name=parsed_args.name,
            runtime=parsed_args.runtime,
            force=parsed_args.force,
        )
        self.say(f"✓ Instance '{instance.name}' is up, with {', '.join(config.agents)}")
        return _FIELDS, _row(instance, self.context.resolver.status(instance))


class Down(ShowOne):
    """Stop an instance. All its data is kept, and `up` resumes its unfinished work."""

    examples = ("holt down", "holt down --name default-2")
    uses_instance = True

    def take_action(self, parsed_args: Namespace) -> _Record:
        from holt.instances import lifecycle

        instance = self.context.instance_for(parsed_args.name)
        lifecycle.down(instance)
        self.say(f"✓ Instance '{instance.name}' is stopped. `holt up` resumes it.")
        return _FIELDS, _row(instance, self.context.resolver.status(instance))


class Destroy(ShowOne):
    """Stop an instance and delete its record, logs and caches for good.

    Branches and refs that it added to your repository stay.
    """

    examples = ("holt destroy --yes",)
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("-y", "--yes", action="store_true", help="do not ask first")

    def take_action(self, parsed_args: Namespace) -> _Record:
        from holt.instances import lifecycle

        instance = self.context.instance_for(parsed_args.name)
        if not (parsed_args.yes or self._confirmed(instance)):
            raise UsageError(
                "destroy needs confirmation",
                f"It deletes every record of instance '{instance.name}'. Nothing was deleted.",
                f"If you mean it:\n  holt destroy --name {instance.name} --yes",
            )
        lifecycle.destroy(instance)
        self.say(f"✓ Instance '{instance.name}' is destroyed")
        return _FIELDS, _row(instance, "Destroyed")

    def _confirmed(self, instance: Instance) -> bool:
        if not self.app.stdin.isatty():
            return False
        question = f"Delete instance '{instance.name}' and all its records? [y/N] "
        print(question, end="", file=self.app.stderr, flush=True)
        return self.app.stdin.readline().strip().lower() in ("y", "yes")


class List(Lister):
    """List all your instances, running or not."""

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
        resolver: Resolver = self.context.resolver
        rows = []
        for instance in resolver.instances():
            status, problems = resolver._condition(instance)
            rows.append(_row(instance, status))
            for problem in problems:
                self.warn(f"{instance.name}: {problem}")
        if not rows:
            self.say("There are no instances. `holt up` starts one.")
        return _FIELDS, rows


class Url(Command):
    """Print the blackboard's Redis URL, with its password."""

    examples = ('redis-cli -u "$(holt url)" ping',)
    uses_instance = True

    def take_action(self, parsed_args: Namespace) -> None:
        self.context.blackboard_for(parsed_args.name)  # says so if it is not running
        instance = self.context.instance_for(parsed_args.name)
        url = f"redis://default:{instance._password}@127.0.0.1:{instance.redis_port}/0"
        print(url, file=self.app.stdout)
