"""Reads from the user's settings which login belongs to which package index."""

import base64
import contextlib
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import SplitResult, unquote, urlsplit

from holt.jobs.network.logins import Login, Origin, basic

_NPM_LINE = re.compile(r"^[ \t]*([^\s=#;]+)[ \t]*=[ \t]*[\"']?(.*?)[\"']?[ \t\r]*$", re.M)
_TRUSTED_HOSTS = re.compile(r"^trusted[-_]host[ \t]*[=:](.*(?:\n[ \t]+.*)*)", re.M)


def find(
    urls: Iterable[str],
    headers: Mapping[str, str],
    netrc: Mapping[str, tuple[str, str]],
    unverified: Iterable[str],
) -> list[Login]:
    """A login for each of these indexes that has one.

    It is the one in its URL, in `headers` (by URL) or in another URL of its host, or in `netrc`.
    """
    indexes = {url: parts for url in (*headers, *urls) if (parts := _parsed(url))}
    own = {
        url: basic(unquote(it.username or ""), unquote(it.password or ""))
        for url, it in indexes.items()
        if "@" in it.netloc and "$" not in it.netloc  # a variable, which its tool fills in
    } | dict(headers)
    by_origin = {_origin(indexes[url]): it for url, it in reversed(own.items()) if url in indexes}
    found, unverified = [], set(unverified)
    for url, parts in sorted(indexes.items(), key=lambda it: it[0] not in own):
        origin = _origin(parts)
        entry = netrc.get(origin.host)
        if header := own.get(url) or by_origin.get(origin) or (entry and basic(*entry)):
            # A Python index keeps its files beside `simple`.
            path, is_python = re.subn(r"/\+?simple$", "", unquote(parts.path).rstrip("/"))
            is_index = bool(is_python) or url in own  # else it may be a project's home page
            names = {origin.host, f"{origin.host}:{origin.port}"}
            found.append(Login(origin, f"{path}/", header, is_index, bool(names & unverified)))
    return found


def npm_settings(text: str, variables: Mapping[str, str]) -> dict[str, str]:
    """An .npmrc's keys, with its variables filled in, and those of `npm_config_` variables."""
    filled = re.sub(r"\$\{(\w+)\??\}", lambda it: variables.get(it[1], ""), text)
    named = ((re.fullmatch("(?i)npm_config_(.+)", name), it) for name, it in variables.items())
    pairs = [*_NPM_LINE.findall(filled), *((key[1], it) for key, it in named if key)]
    return {key if key.startswith("//") else key.lower(): it for key, it in pairs}


def of_npm(settings: Mapping[str, str], urls: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The URL and the header of each registry that has a login."""
    plain = {it.netloc for url in urls if (it := _parsed(url)) and it.scheme == "http"}
    scopes: dict[str, dict[str, str]] = {}
    for key, text in settings.items():
        place, _, name = key.rpartition(":")
        if place.startswith("//"):  # it names no scheme
            scheme = "http" if place.split("/")[2] in plain else "https"
            scopes.setdefault(f"{scheme}:{place}", {})[name.lower()] = text
        elif not place and "registry" in settings:
            scopes.setdefault(settings["registry"], {}).setdefault(name, text)
    for url, keys in scopes.items():
        if token := keys.get("_authtoken"):
            yield url, f"Bearer {token}"
        elif token := keys.get("_auth"):
            yield url, f"Basic {token}"
        elif "username" in keys and "_password" in keys:
            with contextlib.suppress(ValueError):
                yield url, basic(keys["username"], base64.b64decode(keys["_password"]).decode())


def of_variables(variables: Mapping[str, str], texts: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The same for Yarn, and for the indexes that uv's or Poetry's files give a name."""
    if (url := variables.get("YARN_NPM_REGISTRY_SERVER")) and "YARN_NPM_AUTH_TOKEN" in variables:
        yield url, f"Bearer {variables['YARN_NPM_AUTH_TOKEN']}"
    named = [
        it.partition("=")[::2]
        for name in ("UV_INDEX", "UV_DEFAULT_INDEX")
        for it in variables.get(name, "").split()
    ]
    for name, url in (*named, *(it for text in texts for it in _named_indexes(text))):
        for prefix in ("UV_INDEX", "POETRY_HTTP_BASIC"):
            stem = f"{prefix}_{re.sub('[^A-Z0-9]', '_', name.upper())}"
            user, password = (variables.get(f"{stem}_{it}", "") for it in ("USERNAME", "PASSWORD"))
            if user or password:
                yield url, basic(user, password)


def unverified_hosts(
    variables: Mapping[str, str], pip_conf: str, npm: Mapping[str, str]
) -> list[str]:
    """The hosts whose certificate the user has told their tool not to check."""
    lists = [variables.get(it, "") for it in ("PIP_TRUSTED_HOST", "UV_INSECURE_HOST")]
    hosts = " ".join([*lists, *_TRUSTED_HOSTS.findall(pip_conf)]).split()
    if "false" in (npm.get("strict-ssl"), npm.get("strict_ssl")):
        registries = (_parsed(url) for key, url in npm.items() if key.endswith("registry"))
        hosts += [it.netloc.rpartition("@")[2] for it in registries if it]
    return hosts


def _named_indexes(text: str) -> list[tuple[str, str]]:
    try:
        top = tomllib.loads(text)
        tool = top.get("tool", {})
        tables = [
            *top.get("index", ()),
            *tool.get("uv", {}).get("index", ()),
            *tool.get("poetry", {}).get("source", ()),
        ]
        return [(str(it["name"]), str(it["url"])) for it in tables if {"name", "url"} <= set(it)]
    except (ValueError, AttributeError, TypeError):  # it is not such a file
        return []


def _parsed(url: str) -> SplitResult | None:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        is_host = re.fullmatch(r"[a-z0-9][a-z0-9._-]*", parts.hostname or "")
        if parts.scheme in ("http", "https") and is_host and parts.port != 0:
            return parts
    return None


def _origin(url: SplitResult) -> Origin:
    return Origin(
        url.scheme, url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
    )
