"""`up`, `up --reload`, `down` and `destroy`, for any runtime."""

import contextlib
import dataclasses
import hashlib
import os
from contextlib import AbstractContextManager
from pathlib import Path

from holt import plugins
from holt.blackboard.configs import Configs
from holt.blackboard.connection import Connection
from holt.blackboard.messages import TeamChanged
from holt.blackboard.records import new_id, now_ms
from holt.config.model import Config
from holt.containers import labels
from holt.containers.engine import Unreachable
from holt.errors import HoltError
from holt.files import holt_home, locked, remove
from holt.instances import stored_format, team
from holt.instances.instance import Instance, check_name
from holt.instances.naming import register
from holt.instances.redis_server import free_ports
from holt.instances.resolver import RUNNING, STOPPED, Resolver, is_supervised, recover
from holt.instances.runtime import PortTaken, Say
from holt.instances.runtimes import choose_runtime, runtime_of
from holt.instances.supervision import Supervision, stop_processes
from holt.jobs.runner import JobRunner
from holt.jobs.sandbox import Site
from holt.parsing.location import file_digest
from holt.workspace.repository import Workspace


def up(
    workspace: Workspace,
    config: Config,
    say: Say,
    *,
    name: str | None = None,
    runtime: str = "auto",
    force: bool = False,
) -> Instance:
    """Start a new instance or resume a stopped one. On failure, all is as it was."""
    with _one_at_a_time(workspace.root):
        if runtime == "docker":
            recover(labels.WORKSPACE, workspace.root)
        known = _to_resume(workspace.root, name and check_name(name), force)
        if known and runtime not in ("auto", known.runtime):
            raise HoltError(
                f"instance '{known.name}' uses the {known.runtime} runtime",
                "Its data lives there, so it cannot resume under another.",
                f"Leave out --runtime, or start a second instance:\n"
                f"  holt up --runtime {runtime} --name NAME",
            )
        if known:
            _stop(known)  # what is left of a degraded one
            instance, is_new = runtime_of(known).claim(known), False
        else:
            instance, is_new = register(workspace.root, name, choose_runtime(runtime, say))
        instance = dataclasses.replace(
            instance,
            _sandboxes=" ".join(sorted({it.sandbox for it in config.agents.values()})),
            _sandbox_options=config.sandboxes,
        )
        try:
            return _start(instance, workspace, config, say)
        except BaseException:
            with contextlib.suppress(Unreachable):  # the first error says more
                _stop(instance)
                if is_new:
                    _delete(instance)
            raise


def reload(instance: Instance, config: Config, say: Say) -> Instance:
    """Have a running instance use this configuration for new goals. No job is stopped."""
    with _one_at_a_time(instance.workspace):
        team.check_paths(instance.workspace, config)
        team.check_variables(instance, config)
        # Not as the instance, or clearing up would end its running jobs.
        runner = JobRunner(Workspace(instance.workspace), instance._folder, f"reload-{new_id()}")
        try:
            facts = team.prepare(runner, config, say)
        finally:
            runner.reap()
        in_use = {*instance._sandboxes.split(), *(it.sandbox for it in config.agents.values())}
        instance = dataclasses.replace(
            instance,
            _sandboxes=" ".join(sorted(in_use)),
            _sandbox_options={**instance._sandbox_options, **config.sandboxes},
            _config_file_digest=file_digest(instance.workspace),
        )
        connection = instance._connect()
        with connection.redis:
            team.make_current(connection, config, facts)
            connection.send(TeamChanged())
        instance._save()
        return instance


def down(instance: Instance) -> None:
    with _one_at_a_time(instance.workspace):
        _stop(instance)


def destroy(instance: Instance) -> None:
    with _one_at_a_time(instance.workspace):
        try:
            _stop(instance)
            _delete(instance)
        except Unreachable as error:
            error.next_steps += f"\nIf that engine is gone for good, delete {instance._folder}."
            raise


def _one_at_a_time(root: Path) -> AbstractContextManager[None]:
    """A lock for each workspace, since `up` may spend minutes on pulls and builds."""
    return locked(holt_home() / "locks" / hashlib.sha256(os.fsencode(root)).hexdigest()[:32])


def _stop(instance: Instance) -> None:
    stop_processes(instance)
    runtime_of(instance).stop(instance)
    for name in instance._sandboxes.split():  # pups that were killed have not cleared up
        options = instance._sandbox_options.get(name, {})
        site = Site(owner=instance._owner, workspace=instance.workspace, options=options)
        with contextlib.suppress(HoltError):  # its plugin may have been uninstalled
            plugins.load(plugins.SANDBOXES, name)(site).reap()


def _delete(instance: Instance) -> None:
    runtime_of(instance).destroy(instance)
    remove(instance._folder)


def _to_resume(root: Path, name: str | None, force: bool) -> Instance | None:
    resolver = Resolver()
    here = {it.name: (it, resolver.status(it)) for it in resolver._in_workspace(root)}
    running = [each for each, (_, status) in here.items() if status == RUNNING]
    if name in running:
        raise HoltError(
            f"instance '{name}' is already running",
            "It reads holt.yml when it starts.",
            f"To load a change:\n  holt up --reload --name {name}",
        )
    if running and not force:
        raise HoltError(
            "workspace in use",
            f"Instance '{running[0]}' is already running for {root}.",
            "To load a change to holt.yml:\n  holt up --reload"
            "\n\nTo run a second instance beside it:\n  holt up --force --name NAME",
        )
    if name:
        return here[name][0] if name in here else None
    if not here or running:
        return None
    degraded = [instance for instance, status in here.values() if status != STOPPED]
    return degraded[0] if len(degraded) == 1 else resolver.for_workspace(root)


def _start(instance: Instance, workspace: Workspace, config: Config, say: Say) -> Instance:
    runtime = runtime_of(instance)
    team.check_paths(workspace.root, config)
    runtime.prepare(config, say)
    runner = JobRunner(workspace, instance._folder, instance._owner)
    try:
        facts = team.prepare(runner, config, say)
    finally:
        runner.reap()
    runner.store.import_commit(workspace.head())  # now, rather than while the first job waits
    # The port of another instance is free for a moment whenever its Redis restarts.
    neighbours = {it.redis_port for it in Resolver().instances() if is_supervised(it)}
    ports = free_ports({*neighbours, *runtime.reserved_ports()})
    while True:
        instance = dataclasses.replace(
            instance,
            redis_port=next(ports),
            _run_id=new_id(),
            _started_at_ms=now_ms(),
            _config_file_digest=file_digest(workspace.root),
        )
        instance._save()
        with Supervision(instance) as host:
            try:
                runtime.start_redis(instance, config, host)
            except PortTaken:
                continue
            connection = instance._connect()
            with connection.redis:
                stored_format.bring_up_to_date(instance, connection, say)
                _check_variables(instance, connection)
                team.make_current(connection, config, facts)
                runtime.start_orchestrator(instance, config, host)
                host.start_pups()
                _wait_for_team(instance, connection, host)
            host.keep()
        return instance


def _wait_for_team(instance: Instance, connection: Connection, host: Supervision) -> None:
    """The orchestrator records a pup when it hears from it, so this proves both."""
    host.wait_for(
        "the orchestrator or the pups",
        lambda: (connection.redis.get(connection.keys.pup) or "").startswith(instance._run_id),
    )


def _check_variables(instance: Instance, connection: Connection) -> None:
    configs = Configs(connection)
    if unset := sorted(
        name for name in configs.variables_of_open_work() if not os.environ.get(name)
    ):
        raise HoltError(
            f"{', '.join(unset)} must be set",
            "Unfinished work on this instance began with it set, and holt stores no secret.",
            f"Set it, then start again:\n  export {unset[0]}=...\n  holt up --name {instance.name}",
        )
