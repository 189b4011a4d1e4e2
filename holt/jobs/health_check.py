"""An agent's `health_check`: a command that is tried in its image at `up`."""

from collections.abc import Mapping

from holt.config.model import Agent
from holt.config.secrets import Secrets, sandbox_environment
from holt.errors import HoltError
from holt.jobs.process import Limits, Monitor, Stop
from holt.jobs.sandbox import Launch, Sandbox, open_session
from holt.text import first_line

_TIMEOUT = 5


def problem_of(agent: Agent, sandbox: Sandbox, environ: Mapping[str, str]) -> str:
    """How the check failed, or '' if it passed."""
    launch = Launch(
        agent=agent,
        argv=agent.health_check["command"],
        cwd="/",
        env=sandbox_environment(agent, environ),
        network=agent.network == "full",
    )
    limits = Limits(timeout=agent.health_check.get("timeout", _TIMEOUT))
    try:
        with open_session(sandbox, agent) as session:
            process = session.start(launch)  # first, so that starting does not use up the time
            monitor = Monitor(limits, Secrets.of([agent], environ), lambda *_: None, None)
            done = monitor.until_done(process, Stop())
    except HoltError as error:
        return f"could not run: {error.explanation}"
    said = first_line(done.output.decode(errors="replace"), 200)
    return f"{done.problem}: {said}" if done.problem and said else done.problem
