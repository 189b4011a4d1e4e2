"""Steps as the events of each provider's streaming API."""

import json
import uuid

from tests.plugins.drivers.models.steps import Call, Run, Say, Verdict

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 200  # what every turn is said to have used
_ERROR_KINDS = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def error(step):
    kind = step.kind or _ERROR_KINDS.get(step.status, "api_error")
    return {"type": "error", "error": {"type": kind, "code": kind, "message": step.message}}


def anthropic(step, request):
    if isinstance(step, Run):
        step = Call("Bash", {"command": step.command})
    elif isinstance(step, Verdict):
        step = Call("StructuredOutput", step.as_dict())
    if isinstance(step, Say):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
    else:
        block = {"type": "tool_use", "id": _id("toolu"), "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    message = {
        "id": _id("msg"),
        "type": "message",
        "role": "assistant",
        "model": request.body["model"],
        "content": [],
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1},
    }
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn" if isinstance(step, Say) else "tool_use"},
            "usage": {"output_tokens": OUTPUT_TOKENS},
        },
        {"type": "message_stop"},
    ]


def openai(step, request):
    if isinstance(step, Run):
        step = Call("exec_command", {"cmd": step.command, "yield_time_ms": 30000})
    elif isinstance(step, Verdict):
        step = Say(json.dumps(step.as_dict()))
    if isinstance(step, Say):
        content = [{"type": "output_text", "text": step.text}]
        item = {"type": "message", "id": _id("msg"), "role": "assistant", "content": content}
    elif isinstance(step.arguments, str):
        item = {
            "type": "custom_tool_call",
            "call_id": _id("call"),
            "name": step.tool,
            "input": step.arguments,
        }
    else:
        arguments = json.dumps(step.arguments)
        item = {
            "type": "function_call",
            "call_id": _id("call"),
            "name": step.tool,
            "arguments": arguments,
            **({"namespace": step.namespace} if step.namespace else {}),
        }
    usage = {
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    response = {"id": _id("resp")}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]


def chat(step, request):
    """The content type and body of a Chat Completions answer, streamed if that was asked for."""
    if isinstance(step, Run):
        step = Call("bash", {"command": step.command})
    elif isinstance(step, Verdict):
        step = Say(json.dumps(step.as_dict()))
    if isinstance(step, Say):
        message, reason = {"role": "assistant", "content": step.text}, "stop"
    else:
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": _id("call"), "type": "function", "function": function}
        message, reason = {"role": "assistant", "content": "", "tool_calls": [call]}, "tool_calls"
    usage = {
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    head = {"id": _id("chatcmpl"), "created": 1, "model": request.body["model"]}
    if not request.body.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": reason}
        answer = {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
        return "application/json", json.dumps(answer)
    chunks = [
        {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]},
    ]
    if request.body.get("stream_options", {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    lines = [json.dumps({**head, "object": "chat.completion.chunk", **it}) for it in chunks]
    return "text/event-stream", "".join(f"data: {it}\n\n" for it in [*lines, "[DONE]"])
