"""`mcp`: serves holt to another agent."""

import importlib.util
import shlex
import sys
from argparse import Namespace
from pathlib import Path

from holt.api import Command, HoltError


class Mcp(Command):
    """Serve holt over MCP on stdin and stdout, so that your own agent can hand work to it.

    To give it to Claude Code: claude mcp add holt -- holt mcp
    """

    topic = "looking closer"
    examples = ("holt mcp", "holt mcp --name review-bot")
    uses_instance = True

    def take_action(self, parsed_args: Namespace) -> None:
        if not importlib.util.find_spec("mcp"):
            raise HoltError(
                "the MCP library is not installed",
                "It is large, so it comes only with holt's extra `mcp`.",
                "Add it:\n  pipx inject holt-agents mcp\n\nOr, if pipx did not install holt:\n"
                f"  {shlex.quote(sys.executable)} -m pip install mcp",
            )
        from holt_plugins.mcp.server import Server

        Server(Path.cwd(), parsed_args.name).run()
