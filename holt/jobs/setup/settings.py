"""The user's proxy, certificate and package-index settings, with their logins or without."""

import contextlib
import netrc
import os
import re
import ssl
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import urlsplit

from holt.config.secrets import SECRET_NAME
from holt.jobs.context import JobContext
from holt.jobs.network.hosts import as_entry
from holt.jobs.network.logins import Login
from holt.jobs.sandbox import Share
from holt.jobs.setup import index_logins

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
_TRUST_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO"),
    *("NODE_EXTRA_CA_CERTS", "NPM_CONFIG_CAFILE", "CARGO_HTTP_CAINFO"),
)
_TRUST_LINE = re.compile(r"^(?:cert|cafile)[ \t]*[=:][ \t]*\"?(.*?)\"?\s*$", re.M)
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


class Settings:
    def __init__(self, context: JobContext, base_files: Iterable[str]) -> None:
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

        own, git = context.checkout.view.own, context.store.git
        manifests = [path for path in base_files if _PROJECT_FILE.search(path)]
        self._manifests = [
            git.maybe("show", f"{own}:{it}") or "" for it in manifests[:_MOST_PROJECT_FILES]
        ]

    def index_hosts(self) -> set[str]:
        """The hosts that the settings, `setup` and the base's own manifests name as indexes."""
        private = self._variables.get("GOPRIVATE", "").split(",")
        return {*_hosts_in(self._index_urls()), *(it.partition("/")[0] for it in private if it)}

    def logins(self) -> list[Login]:
        """The logins of those indexes, as far as the settings say which belongs to which."""
        urls, variables = self._index_urls(), {**self._tokens(), **self._variables}
        npmrc = (text for name, text in self._texts.items() if name.upper().startswith("NPM"))
        npm = index_logins.npm_settings("\n".join(npmrc), variables)
        headers = dict(index_logins.of_npm(npm, urls))
        headers |= index_logins.of_variables(variables, [*self._texts.values(), *self._manifests])
        pip_conf = self._texts.get("PIP_CONFIG_FILE", "")
        unverified = index_logins.unverified_hosts(variables, pip_conf, npm)
        return index_logins.find(urls, headers, self._netrc(), unverified)

    def authorities(self) -> bytes:
        """The certificates that the user's tools trust, and the usual ones, as one file."""
        import requests.certs

        paths = [
            requests.certs.where(),  # type: ignore[attr-defined]
            ssl.get_default_verify_paths().openssl_cafile,
            *(it for name, it in self._variables.items() if name.upper() in _TRUST_VARIABLES),
            *(it for text in self._texts.values() for it in _TRUST_LINE.findall(text)),
        ]
        files = (Path(os.path.expanduser(it)) for it in dict.fromkeys(paths))
        # Only certificates: such a file may hold a key as well.
        found = (it for file in files if file.is_file() for it in _PEM.findall(file.read_bytes()))
        return b"\n".join([*dict.fromkeys(found), b""])

    def _index_urls(self) -> list[str]:
        job = self._context.job
        texts = [
            *job.config.setup,
            *(text for name, text in self._variables.items() if not _LOGIN_NAME.search(name)),
            *(it for name, it in job.agent.environment.items() if _SETTING.fullmatch(name)),
            *(_LOGIN_LINE.sub("", text) for text in self._texts.values()),
            *(line[0] for text in self._manifests for line in _INDEX_LINE.finditer(text)),
        ]
        return [url for text in texts for url in _URL.findall(text)]

    def _tokens(self) -> dict[str, str]:
        """The variables that an .npmrc takes its tokens from."""
        environ = self._context.environ
        wanted = re.findall(r"\$\{(\w+)\??\}", "".join(self._texts.values()))
        return {name: environ[name] for name in filter(SECRET_NAME.search, environ.keys() & wanted)}

    def for_launch(
        self, folder: Path, logins_for: Collection[str] | None, trusted: Path | None = None
    ) -> tuple[dict[str, str], list[Share]]:
        """The variables, and the files that they name. `folder` takes those made for the launch.

        `logins_for` are the hosts whose .netrc entries go along. With None, no login does.
        `trusted` is a file of certificates that takes the place of the user's.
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
            env |= self._tokens()
            if entries := "".join(self._netrc_entries(logins_for)):
                files["NETRC"] = entries
        for name, text in files.items():
            (folder / name).write_bytes(os.fsencode(text))
            env[name] = str(folder / name)
        if trusted:
            env = {name: it for name, it in env.items() if name.upper() not in _TRUST_VARIABLES}
        env, shares = self._shared(env)
        if trusted:
            shares.append(Share(trusted, "/holt/settings/authorities.pem"))
            env |= dict.fromkeys(_TRUST_VARIABLES, self._context.sandbox.locate(shares[-1]))
        return env, shares

    def _shared(self, env: Mapping[str, str]) -> tuple[dict[str, str], list[Share]]:
        shares = {
            name: Share(Path(text).resolve(), f"/holt/settings/{name}")
            for name, text in sorted(env.items())
            if os.path.isabs(text) and os.path.exists(text) and not text.startswith("/dev/")
        }
        places = {name: self._context.sandbox.locate(it) for name, it in shares.items()}
        return {**env, **places}, list(shares.values())

    def _netrc(self) -> dict[str, tuple[str, str]]:
        """Each host's user and password."""
        path = self._context.environ.get("NETRC") or os.path.expanduser("~/.netrc")
        try:
            machines = netrc.netrc(path).hosts
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, netrc.NetrcParseError):  # its text may hold a password
            self._context.log.note(f"setup: {path} cannot be read, so it gives no login")
            return {}
        machines.pop("default", None)
        return {host.lower(): (it[0], it[2] or "") for host, it in machines.items()}

    def _netrc_entries(self, hosts: Collection[str]) -> Iterator[str]:
        names = {entry.partition(":")[0] for entry in hosts}
        for host, (login, password) in self._netrc().items():
            if host in names:
                self._context.secrets.add("NETRC", password)
                yield f"machine {host} login {_quoted(login)} password {_quoted(password)}\n"


def _quoted(word: str) -> str:
    return (
        word if re.fullmatch(r'[^\s"\\]+', word) else '"' + re.sub(r'(["\\])', r"\\\1", word) + '"'
    )


def _hosts_in(urls: Iterable[str]) -> Iterator[str]:
    for url in urls:
        with contextlib.suppress(ValueError):
            parts = urlsplit(url)
            if re.fullmatch(r"[a-z0-9][a-z0-9._-]*", host := parts.hostname or ""):
                yield as_entry(host, parts.port or 443)
