"""The `acp` driver: any agent that speaks the Agent Client Protocol on its stdin and stdout."""

import posixpath
import shlex
from collections.abc import Callable, Mapping

from holt.api import Agent, HoltError, Invocation, ModelJob
from holt.parsing import values as v
from holt.parsing.mcp_servers import mcp_servers
from holt_plugins.drivers.acp.events import Events
from holt_plugins.drivers.any_program import AnyProgram


class AcpDriver(AnyProgram):
    options = {
        **AnyProgram.options,
        "max_steps": v.count,
        "mcp_servers": mcp_servers,
        "conversation_folder": v.relative_path,
    }
    transcript_type = Events

    def can_continue(self, agent: Agent) -> bool:
        # With a HOME of the user's choosing, the link below would be made among their own files.
        return "conversation_folder" in agent.options and "HOME" not in agent.environment

    def prepare(self, agent: Agent, environ: Mapping[str, str], say: Callable[[str], None]) -> str:
        if agent.options.get("conversation_folder") == ".":
            raise HoltError(
                f"{agent.name} cannot keep all of its HOME",
                "Its next job would run the settings and hooks that it left there.",
                "Let `conversation_folder` name the folder that holds only its sessions.",
            )
        return super().prepare(agent, environ, say)

    def invocation(self, job: ModelJob) -> Invocation:
        argv, env = self.command(job)
        steps = _for_fast_agent(job) if any("fast-agent" in word for word in argv) else []
        if base := job.start_folder(argv):  # it names a file that a writer could have changed
            files = job.bench.list_files(at_base=True)
            pinned = [f"{base}/{it}" if posixpath.normpath(it) in files else it for it in argv]
            steps += [f"cd {shlex.quote(base)}"] * (pinned == argv)  # a script, or a module
            argv = pinned
        if job.conversation:
            link = f"~/{shlex.quote(job.options['conversation_folder'])}"
            steps.append(f'mkdir -p "$(dirname {link})"')
            steps.append(f"ln -sn {shlex.quote(job.conversation.path)} {link}")
        script = " && ".join([*steps, 'exec "$@"'])
        return Invocation(["sh", "-c", script, "sh", *argv], env, stdin="", keep_stdin=True)


def _for_fast_agent(job: ModelJob) -> list[str]:
    """Start it in a home of its own, with only its tools in the checkout.

    Wherever it starts, it obeys a .env and a fast-agent.yaml, and runs the Python in .fast-agent.
    """
    return [
        "cd",
        'export FAST_AGENT_HOME="${FAST_AGENT_HOME:-$HOME/.fast-agent}"',
        "export ENVIRONMENTS__LOCAL__TYPE=local",
        f"export ENVIRONMENTS__LOCAL__CWD={shlex.quote(job.bench.workdir)}",
    ]
