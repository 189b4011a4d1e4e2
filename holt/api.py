"""Holt's public API. What is named here keeps working in every later release.

Of each class, the members without a leading underscore are public. Names load on first use, so
importing this module is cheap. docs/plugins.md is the guide.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from holt.blackboard.client import Blackboard as Blackboard
    from holt.blackboard.records import Artefact as Artefact
    from holt.blackboard.records import Claim as Claim
    from holt.blackboard.records import Event as Event
    from holt.blackboard.records import Workflow as Workflow
    from holt.cli.commands import Command as Command
    from holt.cli.commands import Lister as Lister
    from holt.cli.commands import ShowOne as ShowOne
    from holt.cli.context import AppContext as AppContext
    from holt.config.model import Agent as Agent
    from holt.config.model import Config as Config
    from holt.errors import HoltError as HoltError
    from holt.errors import NotFoundError as NotFoundError
    from holt.errors import UsageError as UsageError
    from holt.instances.instance import Instance as Instance
    from holt.instances.resolver import Resolver as Resolver
    from holt.jobs.driver import Driver as Driver
    from holt.jobs.driver import Outcome as Outcome
    from holt.jobs.driver import Task as Task
    from holt.jobs.host_process import HostProcess as HostProcess
    from holt.jobs.network.access import Relay as Relay
    from holt.jobs.process import Completed as Completed
    from holt.jobs.prompts import Prompts as Prompts
    from holt.jobs.sandbox import Exit as Exit
    from holt.jobs.sandbox import Launch as Launch
    from holt.jobs.sandbox import Process as Process
    from holt.jobs.sandbox import Sandbox as Sandbox
    from holt.jobs.sandbox import Share as Share
    from holt.jobs.sandbox import Site as Site
    from holt.jobs.workbench import Workbench as Workbench
    from holt.publishing import Destination as Destination
    from holt.publishing import Publication as Publication
    from holt.publishing import PublishAction as PublishAction
    from holt.publishing import Publisher as Publisher
    from holt.workspace.repository import Workspace as Workspace

_NAMES = {
    "holt.blackboard.client": ("Blackboard",),
    "holt.blackboard.records": ("Artefact", "Claim", "Event", "Workflow"),
    "holt.cli.commands": ("Command", "Lister", "ShowOne"),
    "holt.cli.context": ("AppContext",),
    "holt.config.model": ("Agent", "Config"),
    "holt.errors": ("HoltError", "NotFoundError", "UsageError"),
    "holt.instances.instance": ("Instance",),
    "holt.instances.resolver": ("Resolver",),
    "holt.jobs.driver": ("Driver", "Outcome", "Task"),
    "holt.jobs.host_process": ("HostProcess",),
    "holt.jobs.network.access": ("Relay",),
    "holt.jobs.prompts": ("Prompts",),
    "holt.jobs.process": ("Completed",),
    "holt.jobs.sandbox": ("Exit", "Launch", "Process", "Sandbox", "Share", "Site"),
    "holt.jobs.workbench": ("Workbench",),
    "holt.publishing": ("Destination", "Publication", "PublishAction", "Publisher"),
    "holt.workspace.repository": ("Workspace",),
}
_MODULE_OF = {name: module for module, names in _NAMES.items() for name in names}

if not TYPE_CHECKING:
    __all__ = list(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'holt.api' has no attribute '{name}'")
        return getattr(importlib.import_module(_MODULE_OF[name]), name)
