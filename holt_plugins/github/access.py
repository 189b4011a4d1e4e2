"""Which GitHub to talk to, and with what token."""

import os
import re
import subprocess
from urllib.parse import urlsplit

from holt.api import HoltError

_TOKEN_VARIABLES = ("GITHUB_TOKEN", "GH_TOKEN", "HOLT_GITHUB_TOKEN", "HOLON_GITHUB_TOKEN")
_GH_TIMEOUT = 15


def api_url() -> str:
    url = os.environ.get("GITHUB_API_URL", "").strip().rstrip("/") or "https://api.github.com"
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./-]*)?", url):
        raise HoltError(
            "GITHUB_API_URL is not a plain http(s) URL",
            "For GitHub Enterprise Server it is https://HOST/api/v3.",
            "Correct it, or unset it to use github.com.",
        )
    return url


def web_host() -> str:
    """The host in this GitHub's links and remotes."""
    return (urlsplit(api_url()).hostname or "").removeprefix("api.")


def find_token(given: str = "") -> tuple[str, str]:
    """The token, and where it came from."""
    offered = [(given, "--token"), *((os.environ.get(it, ""), it) for it in _TOKEN_VARIABLES)]
    token, source = next((it for it in offered if it[0].strip()), None) or (
        _ask_gh(),
        "`gh auth token`",
    )
    if not (token := token.strip()):
        raise HoltError(
            "no GitHub token",
            "GITHUB_TOKEN and GH_TOKEN are not set, and `gh auth token` gave none.",
            "Set one of them, or log in:\n  gh auth login",
        )
    if not re.fullmatch(r"[!-~]+", token):  # the HTTP library would quote it in its complaint
        raise HoltError(
            f"the token from {source} is malformed",
            "It holds a space, a line break or a character outside ASCII.",
            "Copy it again.",
        )
    return token, source


def _ask_gh() -> str:
    try:
        done = subprocess.run(
            ["gh", "auth", "token", "--hostname", web_host()],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_GH_TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout
