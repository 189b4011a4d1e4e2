"""The `acp` driver: any agent that speaks the Agent Client Protocol on its stdin and stdout."""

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
        # Programs run the settings that they find where they start. The session names the checkout.
        steps = [f"cd {shlex.quote(base)}" if (base := job.start_folder(argv)) else "cd"]
        if job.conversation:
            link = f"~/{shlex.quote(job.options['conversation_folder'])}"
            steps.append(f'mkdir -p "$(dirname {link})"')
            steps.append(f"ln -sn {shlex.quote(job.conversation.path)} {link}")
        script = " && ".join([*steps, 'exec "$@"'])
        return Invocation(["sh", "-c", script, "sh", *argv], env, stdin="", keep_stdin=True)
