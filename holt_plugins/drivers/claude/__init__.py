"""The `claude` driver: Claude Code in print mode, read through its stream of JSON events."""

import json
from collections.abc import Iterator, Mapping

from holt.api import Agent, Credential, Invocation, ModelDriver, ModelJob
from holt.parsing import values as v
from holt.parsing.mcp_servers import mcp_servers
from holt_plugins.drivers.claude import endpoints
from holt_plugins.drivers.claude.events import Events, user_message
from holt_plugins.drivers.pins import CLAUDE_CODE

_API = "https://api.anthropic.com"
_READING_TOOLS = ("Read", "Grep", "Glob")
_WRITING_TOOLS = ("Bash", "Edit", "Write", "NotebookEdit", "Task")
_WEB_TOOLS = ("WebFetch", "WebSearch")
_FLAGS = {
    "model": "--model",
    "fallback_model": "--fallback-model",
    "effort": "--effort",
    "max_steps": "--max-turns",
}


class ClaudeDriver(ModelDriver):
    options = {
        **ModelDriver.options,
        "fallback_model": v.text,
        "mcp_servers": mcp_servers,
        "args": v.texts,
    }
    program = CLAUDE_CODE
    accepted = (
        Credential("ANTHROPIC_API_KEY", "API key", _API),
        Credential("ANTHROPIC_AUTH_TOKEN", "gateway token", _API),
        Credential(
            "CLAUDE_CODE_OAUTH_TOKEN",
            "subscription token",
            _API,
            is_subscription=True,
            source="`claude setup-token`",
        ),
    )
    base_url_variables = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL")
    guidance_files = ("CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md")
    transcript_type = Events
    loads_skills = True

    def credential_for(self, agent: Agent, variables: Mapping[str, str]) -> Credential:
        endpoints.refuse_clouds(variables)
        return super().credential_for(agent, variables)

    def headers_for(self, variables: Mapping[str, str]) -> Mapping[str, str]:
        return endpoints.custom_headers(variables)

    def can_continue(self, agent: Agent) -> bool:
        return True

    def invocation(self, job: ModelJob) -> Invocation:
        options, budget = job.options, job.bench.task.budget_usd
        tools = [
            *_READING_TOOLS,
            *(_WRITING_TOOLS if job.bench.is_writer else ()),
            *(_WEB_TOOLS if job.bench.agent.network == "full" else ()),
            *(["Skill"] if job.skills_path else ()),
        ]
        argv = [
            *(job.executable, "--print", "--output-format=stream-json", "--verbose"),
            "--permission-mode=bypassPermissions",
            *_conversation_flags(job),
            # No settings from the repository, and so none of its hooks or MCP servers.
            *("--setting-sources=", "--strict-mcp-config"),
            *("--append-system-prompt-file", f"{job.prompt_folder}/system.md"),
            f"--tools={','.join(tools)}",
            *(f"{flag}={options[key]}" for key, flag in _FLAGS.items() if options.get(key)),
        ]
        if budget is not None:
            argv.append(f"--max-budget-usd={max(budget, 1e-6):f}")  # it refuses 0
        if job.verdict_schema:
            argv.append(f"--json-schema={job.verdict_schema}")
        if job.skills_path:
            argv.append(f"--plugin-dir={job.skills_path}")
        if job.mcp_servers:
            servers = json.dumps({"mcpServers": job.mcp_servers})
            argv.append(f"--mcp-config={job.write_file('mcp.json', servers)}")
        env = {
            **endpoints.model_names(job.bench.variables),
            endpoints.HEADERS: "",
            job.credential.variable: job.dummy_key,
            "ANTHROPIC_BASE_URL": job.url,
            "CLAUDE_CODE_MAX_RETRIES": str(job.max_retries),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # Work in the background would outlive the result, and be cut off.
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "DISABLE_AUTOUPDATER": "1",
            "IS_SANDBOX": "1",  # or it refuses to run as root
        }
        if "query_timeout" in options:
            env["API_TIMEOUT_MS"] = str(round(options["query_timeout"] * 1000))
        if job.conversation:
            env["CLAUDE_CONFIG_DIR"] = job.conversation.path
        argv += options.get("args", ())
        if not job.can_be_told:
            return Invocation(argv, env, job.prompts.user)
        argv += ["--input-format=stream-json", "--replay-user-messages"]  # for `holt tell`
        return Invocation(argv, env, user_message(job.prompts.user), keep_stdin=True)


def _conversation_flags(job: ModelJob) -> Iterator[str]:
    if not job.conversation:
        yield "--no-session-persistence"
    elif job.conversation.id:
        yield f"--resume={job.conversation.id}"
        yield "--system-prompt-snapshot=off"  # or it takes its rules from the file that it wrote
