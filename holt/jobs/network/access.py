"""What one job may reach, as the variables and forwards that its processes are launched with."""

import functools
import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from holt.errors import HoltError
from holt.jobs.network.hosts import LOOPBACK, AllowedHosts, AnyHost
from holt.jobs.network.logins import Logins

if TYPE_CHECKING:
    from holt.jobs.network.gateway import Gateway
    from holt.jobs.network.meter import Meter

# Such as `sk-` or `sk-xyz-api03-`, which say what kind of key follows. Other words may be secret.
_KEY_PREFIX = re.compile(r"sk[-_](?:[a-z]{2,8}\d{0,2}[-_]){0,2}(?=.{16})")
_MAX_NOTES = 200


@dataclass(frozen=True)
class Relay:
    """A base URL that works inside the sandbox, and the dummy key to use there."""

    url: str
    key: str


class NetworkAccess:
    """One job's relays and proxy. Starts nothing until a job has a relay or a list of hosts.

    Programs are told to reach the hosts in `bypass` without the proxy. The proxy adds `logins` to
    downloads from their indexes.
    """

    def __init__(
        self,
        network: str | Sequence[str] | AnyHost,
        environ: Mapping[str, str],
        note: Callable[[str], None],
        bypass: Sequence[str] = LOOPBACK,
        logins: Logins | None = None,
    ) -> None:
        self.is_full = network == "full"
        self._listed = () if isinstance(network, str | AnyHost) else network
        self._allowed = network if isinstance(network, AnyHost) else AllowedHosts(self._listed)
        self._has_hosts = bool(self._listed) or isinstance(network, AnyHost)
        self._bypass = bypass
        self._logins = logins
        self._environ = environ
        self._note = note
        self._noted: set[str] = set()
        self._gateway: Gateway | None = None

    def relay(
        self,
        upstream: str,
        secret: str,
        headers: Mapping[str, str] | None = None,
        meter: "Meter | None" = None,
    ) -> Relay:
        from holt.jobs.network.relay import Upstream

        upstream, secret = upstream.strip(), secret.strip()
        path = _path_of(upstream)
        if not (secret.isascii() and secret.isprintable()):
            raise HoltError(
                "invalid key",
                f"The key for {upstream} holds a line break or another character that no key has.",
                "Copy the key again, and set its variable anew.",
            )
        prefix = found[0] if (found := _KEY_PREFIX.match(secret)) else ""
        dummy = f"{prefix}holt-dummy-{secrets.token_hex(20)}"
        port = self._started().open_relay(Upstream(upstream, secret, headers or {}, meter), dummy)
        self._allowed.add("127.0.0.1", port)  # for programs that ignore NO_PROXY
        return Relay(f"http://127.0.0.1:{port}{path}", dummy)

    def for_launch(self) -> tuple[Mapping[str, str], Mapping[int, Path]]:
        # Where a relay needs forwards anyway, a proxy costs nothing and names what was refused.
        is_proxied = not self.is_full and (self._has_hosts or self._gateway)
        variables = self._proxy_variables if is_proxied else {}
        return variables, dict(self._gateway.forwards) if self._gateway else {}

    def close(self) -> None:
        if self._gateway:
            self._gateway.close()

    @functools.cached_property
    def _proxy_variables(self) -> dict[str, str]:
        gateway = self._started()
        if self._logins:
            gateway.lend(self._logins)
        for port in AllowedHosts(self._listed).loopback_ports():
            gateway.open_loopback(port)
        url = f"http://127.0.0.1:{gateway.open_proxy()}"
        settings = {"http_proxy": url, "https_proxy": url, "no_proxy": ",".join(self._bypass)}
        upper = {name.upper(): value for name, value in settings.items()}
        return {**settings, **upper, "NODE_USE_ENV_PROXY": "1"}

    def _started(self) -> "Gateway":
        if self._gateway is None:
            from holt.jobs.network.gateway import Gateway

            self._gateway = Gateway(self._environ, self._allowed, self._note_once)
        return self._gateway

    def _note_once(self, text: str) -> None:
        if text not in self._noted and len(self._noted) < _MAX_NOTES:
            self._noted.add(text)
            self._note(f"network: {text}")


def _path_of(url: str) -> str:
    """The path of a base URL. Raises `HoltError` if it is none."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or "@" in parts.netloc:
        raise HoltError(
            "invalid base URL",
            f"'{re.sub(r'[^/]*@', '...@', url)}' is not a plain http or https address.",
            "Write it like https://api.example.com/v1, with no user name or password.",
        )
    return parts.path
