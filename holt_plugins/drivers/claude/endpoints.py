"""The variables with which people point Claude Code at a gateway or a cloud."""

import re
from collections.abc import Mapping

from holt.api import HoltError

HEADERS = "ANTHROPIC_CUSTOM_HEADERS"
_MODEL_NAME = re.compile(r"ANTHROPIC_(\w+_)?MODEL|CLAUDE_CODE_SUBAGENT_MODEL")
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
    "CLAUDE_CODE_USE_VERTEX": "Google Vertex AI",
    "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
}


def model_names(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables that say what a gateway calls its models."""
    return {name: value for name, value in variables.items() if _MODEL_NAME.fullmatch(name)}


def custom_headers(variables: Mapping[str, str]) -> dict[str, str]:
    headers = {}
    for number, line in enumerate(variables.get(HEADERS, "").splitlines(), 1):
        if found := re.fullmatch(r"\s*([\w-]+)\s*:\s*([ -~]*?)\s*", line, re.ASCII):
            headers[found[1]] = found[2]
        elif line.strip():
            raise HoltError(
                f"invalid {HEADERS}", f"Its line {number} is not `Name: value`.", "Correct it."
            )
    return headers


def refuse_clouds(variables: Mapping[str, str]) -> None:
    """Raise rather than send code to Anthropic that the user meant to keep in their own cloud."""
    for name, cloud in _CLOUDS.items():
        if variables.get(name, "0").lower() not in ("0", "false", "no", "off"):
            raise HoltError(
                f"{cloud} is not supported",
                f"{name} is set, but Holt's relay speaks only Anthropic's own API.",
                "Put a gateway in front of it and name that in ANTHROPIC_BASE_URL. Either way,\n"
                f"unset {name}, or give the agent `environment: {{{name}: 0}}`.",
            )
