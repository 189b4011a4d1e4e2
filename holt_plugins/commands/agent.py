"""`agent install|list|remove|info`: aliases for bundles, and what a name stands for."""

import os
import re
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from holt import plugins
from holt.api import Command, HoltError, Lister, NotFoundError, ShowOne, UsageError
from holt_plugins.bundles.download import shown

if TYPE_CHECKING:
    from holt.api import Config

_MAX_NAME_BYTES = 100


class Install(ShowOne):
    """Give a bundle's URL or path a short name. A URL is downloaded when it is first used."""

    topic = "jobs with no instance"
    examples = (
        "holt agent install 'https://example.com/agent.tar.gz#sha256=HASH' --name helper",
        "holt agent install ./dist/agent.tar.gz --name dev",
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", metavar="URL", help="the bundle's URL, or its path")
        parser.add_argument("-n", "--name", required=True, help="the alias, for --agent")

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        from holt.references import aliases, reference
        from holt_plugins.bundles import archive
        from holt_plugins.bundles.cache import Cache

        name, source = _checked_alias(parsed_args.name), parsed_args.source.strip()
        if "://" not in source:
            source = os.path.abspath(os.path.expanduser(source))
        found = reference.resolve(source, Path.cwd(), os.environ)
        if isinstance(found, Path):
            archive.inspect(found)
        elif not found.sha256:
            Cache(os.environ).forget(found)
            self.warn("the URL has no #sha256=HASH, so what it serves cannot be checked.")
        with aliases.editing(os.environ) as known:
            verb = "Installed" if known.get(name, source) == source else "Replaced"
            known[name] = source
        self.say(f"✓ {verb} {name}. Use it with: holt run --agent {shlex.quote(name)}")
        fields = {"name": name, **_whereabouts(source)}
        return list(fields), list(fields.values())


class List(Lister):
    """List the aliases of bundles."""

    topic = "jobs with no instance"
    examples = ("holt agent list", "holt agent list -f json")

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Any]]:
        from holt.references import aliases

        columns = ("name", "source", "sha256", "status")
        known = sorted(aliases.read(os.environ).items())
        if not known:
            self.say(f"There are no aliases. To add one:\n  {Install.examples[0]}")
        rows = [{"name": name, **_whereabouts(source)} for name, source in known]
        return columns, [[row[column] for column in columns] for row in rows]


class Remove(Command):
    """Remove the alias of a bundle. `holt gc` removes downloads that are no longer used."""

    topic = "jobs with no instance"
    examples = ("holt agent remove helper",)

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("alias", metavar="NAME", help="the alias")

    def take_action(self, parsed_args: Namespace) -> None:
        from holt.references import aliases
        from holt.text import suggestion

        name = parsed_args.alias
        with aliases.editing(os.environ) as known:
            if known.pop(name, None) is None:
                raise NotFoundError(
                    f"unknown alias '{name}'",
                    f"No bundle goes by that name{suggestion(name, known)}.",
                    "See the aliases:\n  holt agent list",
                )
        self.say(f"✓ Removed {name}")


class Info(ShowOne):
    """Show what an agent's name stands for. It downloads and installs nothing."""

    topic = "jobs with no instance"
    examples = ("holt agent info default", "holt agent info helper -f json")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "agent",
            metavar="NAME",
            nargs="?",
            default="default",
            help="`default`, a driver, an agent of holt.yml, or a bundle's alias, path or URL",
        )

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        from holt.service.runs import driver_for
        from holt_plugins.bundles import archive

        config = self._project_config()
        if agent := config.agents.get(parsed_args.agent):
            driver, options = agent.driver, agent.options
        else:
            driver, options = driver_for(parsed_args.agent, config, Path(), os.environ)
        fields: dict[str, Any] = {"name": parsed_args.agent, "driver": driver}
        if "bundle" in options:
            fields |= _whereabouts(options["bundle"])
            if fields["status"] in ("cached", "local"):
                bundle = archive.inspect(Path(fields["path"]))
                fields |= {"title": bundle.field("name"), "version": bundle.field("version")}
                fields["needs"] = bundle.programs + ["claude"] * bundle.uses_claude_code
        elif program := getattr(plugins.load(plugins.DRIVERS, driver), "program", None):
            described = program.describe(os.environ, agent)
            fields |= {"title": described.pop("name"), **described}
        return list(fields), list(fields.values())

    def _project_config(self) -> "Config":
        from holt.api import Config
        from holt.service import runs

        try:
            return runs.project_config(runs.project_root(self.context.service()), lambda text: None)
        except HoltError as error:
            self.warn(f"{error.title}, so its agents are not known.")
            return Config()


def _checked_alias(name: str) -> str:
    is_plain = name == name.strip() and name.isprintable() and not re.search(r"[/\\]", name)
    if not (is_plain and 1 <= len(os.fsencode(name)) <= _MAX_NAME_BYTES):
        why = (
            f"An alias has 1 to {_MAX_NAME_BYTES} bytes of plain text, with no slash or backslash."
        )
    elif name == "default" or name in plugins.available(plugins.DRIVERS):
        why = f"`--agent {name}` already means something else."
    else:
        return name
    raise UsageError(f"invalid alias '{name}'", why, "Choose another --name.")


def _whereabouts(source: str) -> dict[str, str]:
    from holt.references import reference
    from holt_plugins.bundles.cache import Cache, sha256_of

    try:
        found = reference.resolve(source, Path.cwd(), os.environ)
    except HoltError as error:
        return {"source": source, "sha256": "", "status": error.title, "path": ""}
    if isinstance(found, Path):
        return {
            "source": str(found),
            "sha256": sha256_of(found),
            "status": "local",
            "path": str(found),
        }
    cached = Cache(os.environ).find(found)
    return {
        "source": shown(found.url),
        "sha256": cached.parent.name if cached else found.sha256,
        "status": "cached" if cached else "not downloaded",
        "path": str(cached or ""),
    }
