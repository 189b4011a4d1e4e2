"""The user's proxy, certificate and package-index settings, with their logins or without."""

import contextlib
import netrc
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import urlsplit

from holt.config.secrets import SECRET_NAME
from holt.jobs.context import JobContext
from holt.jobs.network.hosts import as_entry
from holt.jobs.sandbox import Share

_SETTING = re.compile(
    r"(?i:(https?|all|no)_proxy|npm_config_\w+)|(PIP|UV|YARN|CARGO_(HTTP|NET|REGISTRIES))_\w+"
    r"|GO(PROXY|PRIVATE|SUMDB|FLAGS)|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE"
    r"|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO|POETRY_HTTP_BASIC_\w+|BUNDLE_\w+__\w+"
)
# Places on the host to write to or to install into, and what only publishing needs.
_NOT_FOR_SETUP = re.compile("CACHE|PREFIX|PYTHON|ENVIRONMENT|TARGET|USER$|PUBLISH", re.I)
_FILES = {
    "PIP_CONFIG_FILE": ("~/.config/pip/pip.conf", "~/.pip/pip.conf", "/etc/pip.conf"),
    "UV_CONFIG_FILE": ("~/.config/uv/uv.toml", "/etc/uv/uv.toml"),
    "NPM_CONFIG_USERCONFIG": ("~/.npmrc",),
}
_IS_FILE_OF_SETTINGS = re.compile("_CONFIG_FILE$|(USER|GLOBAL)CONFIG$", re.I)
# A proxy is among them: it may have a password, and holt's own goes through it anyway.
_LOGIN_NAME = re.compile(
    r"AUTH|USERNAME|CLIENT_CERT|KEYFILE|^BUNDLE_(?!MIRROR)|(?<!GO)PROXY$", re.I
)
_LOGIN_LINE = re.compile(
    r"^\s*(//.*|[#;].*|[\w-]*(auth|token|password|username|key|client[-_]cert|proxy)\w*\s*[=:].*)$",
    re.I | re.M,
)
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s]*@")
_URL = re.compile(r"https?://[^\s'\"`,;|)\]]+")
_INDEX_LINE = re.compile(r"^.*(index-url|find-links|registry|^\s*(url|source|-i|-f)\b).*$", re.M)
_PROJECT_FILE = re.compile(r"requirements.*\.(txt|in)$|(pyproject|uv)\.toml$|Pipfile$|\.npmrc$")
_MOST_PROJECT_FILES = 50


class Settings:
    def __init__(self, context: JobContext) -> None:
        self._context = context
        self._variables = {
            name: text
            for name, text in context.environ.items()
            if _SETTING.fullmatch(name) and not _NOT_FOR_SETUP.search(name)
        }
        named = {name.upper() for name in self._variables}
        for name, places in _FILES.items():
            existing = [it for place in places if os.path.isfile(it := os.path.expanduser(place))]
            if existing and name not in named:
                self._variables[name] = existing[0]
        self._texts = {
            name: os.fsdecode(Path(path).read_bytes())
            for name, path in self._variables.items()
            if _IS_FILE_OF_SETTINGS.search(name) and os.path.isfile(path)
        }

    def index_hosts(self, base_files: Iterable[str]) -> set[str]:
        """The hosts that the settings, `setup` and the base's own manifests name as indexes."""
        job, git = self._context.job, self._context.store.git
        manifests = [path for path in base_files if _PROJECT_FILE.search(path)]
        own = self._context.checkout.view.own
        theirs = [git.maybe("show", f"{own}:{it}") for it in manifests[:_MOST_PROJECT_FILES]]
        texts = [
            *job.config.setup,
            *(text for name, text in self._variables.items() if not _LOGIN_NAME.search(name)),
            *(it for name, it in job.agent.environment.items() if _SETTING.fullmatch(name)),
            *(_LOGIN_LINE.sub("", text) for text in self._texts.values()),
            *(line[0] for text in theirs for line in _INDEX_LINE.finditer(text or "")),
        ]
        private = self._variables.get("GOPRIVATE", "").split(",")
        return {*_hosts_in(texts), *(it.partition("/")[0] for it in private if it)}

    def for_launch(
        self, folder: Path, logins_for: Collection[str] | None
    ) -> tuple[dict[str, str], list[Share]]:
        """The variables, and the files that they name. `folder` takes those made for the launch.

        `logins_for` are the hosts whose .netrc entries go along. With None, no login does.
        """
        env, files = dict(self._variables), {}
        if logins_for is None:
            env = {
                name: _LOGIN_IN_URL.sub("", text)
                for name, text in env.items()
                if not (_LOGIN_NAME.search(name) or SECRET_NAME.search(name))
            }
            for name, text in self._texts.items():
                files[name] = _LOGIN_IN_URL.sub("", _LOGIN_LINE.sub("", text))
        else:
            # An .npmrc usually takes its tokens from variables.
            wanted = re.findall(r"\$\{(\w+)\??\}", "".join(self._texts.values()))
            tokens = filter(SECRET_NAME.search, self._context.environ.keys() & wanted)
            env |= {name: self._context.environ[name] for name in tokens}
            if entries := "".join(self._netrc_entries(logins_for)):
                files["NETRC"] = entries
        for name, text in files.items():
            (folder / name).write_bytes(os.fsencode(text))
            env[name] = str(folder / name)
        return self._shared(env)

    def _shared(self, env: Mapping[str, str]) -> tuple[dict[str, str], list[Share]]:
        shares = {
            name: Share(Path(text).resolve(), f"/holt/settings/{name}")
            for name, text in sorted(env.items())
            if os.path.isabs(text) and os.path.exists(text) and not text.startswith("/dev/")
        }
        places = {name: self._context.sandbox.locate(it) for name, it in shares.items()}
        return {**env, **places}, list(shares.values())

    def _netrc_entries(self, hosts: Collection[str]) -> Iterator[str]:
        path = self._context.environ.get("NETRC") or os.path.expanduser("~/.netrc")
        try:
            machines = netrc.netrc(path).hosts
        except FileNotFoundError:
            return
        except (OSError, ValueError, netrc.NetrcParseError):  # its text may hold a password
            self._context.log.note(f"setup: {path} cannot be read, so it gives no login")
            return
        names = {entry.partition(":")[0] for entry in hosts} - {"default"}
        for host, (login, _, password) in machines.items():
            if host.lower() in names:
                self._context.secrets.add("NETRC", password or "")
                yield f"machine {host} login {_quoted(login)} password {_quoted(password or '')}\n"


def _quoted(word: str) -> str:
    return (
        word if re.fullmatch(r'[^\s"\\]+', word) else '"' + re.sub(r'(["\\])', r"\\\1", word) + '"'
    )


def _hosts_in(texts: Iterable[str]) -> Iterator[str]:
    for url in (url for text in texts for url in _URL.findall(text)):
        with contextlib.suppress(ValueError):
            parts = urlsplit(url)
            if re.fullmatch(r"[a-z0-9][a-z0-9._-]*", host := parts.hostname or ""):
                yield as_entry(host, parts.port or 443)
