"""Sending a workflow's result, or a run's output, through a publisher."""

import inspect
from pathlib import Path

from holt import plugins
from holt.errors import HoltError
from holt.publishing.protocol import Destination
from holt.publishing.route import PublishResult
from holt.publishing.route import Route as Route
from holt.service import recalling
from holt.service.base import Service
from holt.settings import setting
from holt.workspace.repository import Workspace


def route(service: Service, provider: str, destination: Destination) -> Route:
    return Route(provider, destination, service.say)


def publish_workflow(service: Service, way: Route, prefix: str) -> PublishResult:
    workflow = service.board.workflow(prefix)
    if workflow.commit:
        recalling.result(service, service.board._state(workflow.id))
    return way.publish_workflow(service.board, workflow)


def description(provider: str) -> str:
    """What a publisher says of itself."""
    return inspect.cleandoc(plugins.load(plugins.PUBLISHERS, provider).__doc__ or "")


def users_folder(service: Service) -> Path:
    """The project of work with no instance: HOLT_WORKSPACE or the folder, or its repository."""
    folder = (service.folder / Path(setting("WORKSPACE")).expanduser()).resolve()
    if not folder.is_dir():
        raise HoltError(
            "workspace not found", f"{folder} is not a folder.", "Correct HOLT_WORKSPACE."
        )
    try:
        return Workspace.find(folder).root
    except HoltError:
        return folder
