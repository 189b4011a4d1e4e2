"""The variables that a bundle runs with. Its model key is a dummy, good only at a relay."""

from collections.abc import Mapping

from holt.api import Workbench
from holt.settings import AGENT_SETTINGS, PREFIXES, setting

_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_SUBSCRIPTION = ("CLAUDE_CODE_OAUTH_TOKEN",)
_URLS = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL")
CREDENTIALS = (*_KEYS, *_SUBSCRIPTION, "OPENAI_API_KEY")
_OPTIONS = {"MODEL": "model", "FALLBACK_MODEL": "fallback_model", "MAX_STEPS": "max_steps"}


def model_access(bench: Workbench) -> dict[str, str]:
    """The variables by which a bundle reaches its model.

    The host's Anthropic key is always lent; an OpenAI key only where the agent names it.
    """
    known = bench.variables
    keys = _KEYS if known.keys() & _KEYS else _SUBSCRIPTION
    variables = _relayed(bench, known, keys, _URLS, "https://api.anthropic.com")
    if "OPENAI_API_KEY" in bench.agent.environment:
        names = ("OPENAI_API_KEY",), ("OPENAI_BASE_URL",)
        variables |= _relayed(bench, known, *names, "https://api.openai.com/v1")
    return variables


def _relayed(
    bench: Workbench,
    known: Mapping[str, str],
    keys: tuple[str, ...],
    urls: tuple[str, ...],
    usual_url: str,
) -> dict[str, str]:
    """Of names that mean the same, the first that is set gives its value to all."""
    key = next((known[name] for name in keys if name in known), "")
    url = next((known[name] for name in urls if name in known), "")
    if not key:
        return dict.fromkeys(urls, url) if url else {}
    relay = bench.relay(url or usual_url, key, metered=True)
    return dict.fromkeys(keys, relay.key) | dict.fromkeys(urls, relay.url)


def settings_for(bench: Workbench) -> dict[str, str]:
    """The agent's settings as variables, each under both of its names."""
    options, known = bench.agent.options, bench.variables
    usual_mode = "review" if bench.task.claim_type == "review" else "solve"
    values = {
        **{name: setting(name, known) for name in AGENT_SETTINGS},
        **{name: str(options[key]) for name, key in _OPTIONS.items() if options.get(key)},
        "MODE": bench.task.mode or options.get("prompt_mode") or usual_mode,
        "INPUT_DIR": bench.input_path,
        "OUTPUT_DIR": bench.output_path,
    }
    return {prefix + name: text for name, text in values.items() if text for prefix in PREFIXES}
