"""Holt's side of an ACP session: open it, prompt, and prompt again if a person has written."""

from collections.abc import Iterator
from typing import Any

import acp
from acp import schema
from acp.core import ClientSideConnection

from holt import __version__
from holt.api import ModelJob, Transcript
from holt.text import first_line
from holt_plugins.drivers.acp.client import Client


async def converse(transcript: Transcript, transport: Any) -> None:
    """Hold the whole dialogue, and leave its result in the transcript."""
    client: Any = Client(transcript)
    connection = acp.connect_to_agent(client, transport, observers=[client.overhear])
    try:
        await _prompt(connection, client, transcript)
        transcript.is_complete = True
    except ConnectionError:
        pass  # its exit says why
    except (acp.RequestError, ValueError) as error:
        data = getattr(error, "data", None)
        transcript.error = f"{error}: {data}" if data else " ".join(str(error).split())
        transcript.trouble, transcript.is_complete = transcript.trouble or "other", True
    finally:
        client.end_message()
        await connection.close()


async def _prompt(connection: ClientSideConnection, client: Client, transcript: Transcript) -> None:
    job, conversation = transcript.job, transcript.job.conversation
    us = schema.Implementation(name="holt", version=__version__)
    greeting = await connection.initialize(acp.PROTOCOL_VERSION, client_info=us)
    if greeting.protocol_version != acp.PROTOCOL_VERSION:
        raise ValueError(f"it speaks version {greeting.protocol_version} of ACP")
    can = greeting.agent_capabilities or schema.AgentCapabilities()
    if named := greeting.agent_info:
        transcript.tell(f"{named.title or named.name} {named.version} started")
    place: dict[str, Any] = {"cwd": job.bench.workdir, "mcp_servers": list(_servers(job, can))}
    if conversation and conversation.id:
        if not can.load_session:
            raise ValueError("it cannot load a session")
        session_id, text = conversation.id, job.prompts.user
        await connection.load_session(session_id=session_id, **place)
    else:
        session_id = (await connection.new_session(**place)).session_id
        text = f"{job.prompts.system}\n{job.prompts.user}"
    if conversation:
        conversation.id = session_id
    while text:
        client.begin_turn()
        answer = await connection.prompt(
            session_id, [schema.TextContentBlock(type="text", text=text)]
        )
        transcript.message = client.end_message()
        if answer.stop_reason != "end_turn":
            said = first_line(transcript.message, 300)
            raise ValueError(
                f"its turn ended with `{answer.stop_reason}`" + f": {said}" * bool(said)
            )
        text = job.next_prompt()


def _servers(job: ModelJob, can: schema.AgentCapabilities) -> Iterator[Any]:
    for name, server in job.mcp_servers.items():
        if "command" in server:
            yield schema.McpServerStdio(name=name, env=[], **server)
        elif not getattr(can.mcp_capabilities, server["type"], False):
            raise ValueError(f"it cannot use {name}, an MCP server of type {server['type']}")
        else:
            kind = schema.SseMcpServer if server["type"] == "sse" else schema.HttpMcpServer
            headers = [
                schema.HttpHeader(name=key, value=it) for key, it in server["headers"].items()
            ]
            yield kind(name=name, **{**server, "headers": headers})
