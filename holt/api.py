"""Holt's public API. What is named here keeps working in every later release.

Of each class, the members that docs/python.md and docs/plugins.md list are public. Names load on
first use, so importing this module is cheap.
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
    from holt.errors import SandboxUnavailable as SandboxUnavailable
    from holt.errors import UsageError as UsageError
    from holt.instances.instance import Instance as Instance
    from holt.instances.resolver import Resolver as Resolver
    from holt.jobs.driver import Driver as Driver
    from holt.jobs.host_process import HostProcess as HostProcess
    from holt.jobs.models.conversation import Conversation as Conversation
    from holt.jobs.models.credentials import Credential as Credential
    from holt.jobs.models.driver import ModelDriver as ModelDriver
    from holt.jobs.models.job import Invocation as Invocation
    from holt.jobs.models.job import ModelJob as ModelJob
    from holt.jobs.models.program import Program as Program
    from holt.jobs.models.transcript import Transcript as Transcript
    from holt.jobs.network.access import Relay as Relay
    from holt.jobs.outcome import Outcome as Outcome
    from holt.jobs.outcome import Task as Task
    from holt.jobs.process import Completed as Completed
    from holt.jobs.prompts import Prompts as Prompts
    from holt.jobs.sandbox import Capabilities as Capabilities
    from holt.jobs.sandbox import Exit as Exit
    from holt.jobs.sandbox import Launch as Launch
    from holt.jobs.sandbox import Process as Process
    from holt.jobs.sandbox import Sandbox as Sandbox
    from holt.jobs.sandbox import Session as Session
    from holt.jobs.sandbox import Share as Share
    from holt.jobs.sandbox import Site as Site
    from holt.jobs.workbench import Workbench as Workbench
    from holt.publishing.protocol import Destination as Destination
    from holt.publishing.protocol import Publication as Publication
    from holt.publishing.protocol import PublishAction as PublishAction
    from holt.publishing.protocol import Publisher as Publisher
    from holt.service.public import Holt as Holt
    from holt.workspace.repository import Workspace as Workspace

_NAMES = {
    "holt.blackboard.client": "Blackboard",
    "holt.blackboard.records": "Artefact Claim Event Workflow",
    "holt.cli.commands": "Command Lister ShowOne",
    "holt.cli.context": "AppContext",
    "holt.config.model": "Agent Config",
    "holt.errors": "HoltError NotFoundError SandboxUnavailable UsageError",
    "holt.instances.instance": "Instance",
    "holt.instances.resolver": "Resolver",
    "holt.jobs.driver": "Driver",
    "holt.jobs.host_process": "HostProcess",
    "holt.jobs.models.conversation": "Conversation",
    "holt.jobs.models.credentials": "Credential",
    "holt.jobs.models.driver": "ModelDriver",
    "holt.jobs.models.job": "Invocation ModelJob",
    "holt.jobs.models.program": "Program",
    "holt.jobs.models.transcript": "Transcript",
    "holt.jobs.network.access": "Relay",
    "holt.jobs.outcome": "Outcome Task",
    "holt.jobs.process": "Completed",
    "holt.jobs.prompts": "Prompts",
    "holt.jobs.sandbox": "Capabilities Exit Launch Process Sandbox Session Share Site",
    "holt.jobs.workbench": "Workbench",
    "holt.publishing.protocol": "Destination Publication PublishAction Publisher",
    "holt.service.public": "Holt",
    "holt.workspace.repository": "Workspace",
}
_MODULE_OF = {name: module for module, names in _NAMES.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = list(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'holt.api' has no attribute '{name}'")
        return getattr(importlib.import_module(_MODULE_OF[name]), name)
