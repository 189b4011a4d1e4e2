"""What a `network` list allows."""

from collections.abc import Iterable

LOOPBACK = ("localhost", "127.0.0.1")
_WEB_PORTS = (80, 443)


class AllowedHosts:
    """The hosts that a job may reach.

    An entry is `name` or `*.name`, for the web's two ports, or either with `:port`.
    """

    def __init__(self, entries: Iterable[str]) -> None:
        self._rules: set[tuple[str, int]] = set()
        for entry in entries:
            name, _, port = entry.partition(":")
            self._rules.update((name, each) for each in ([int(port)] if port else _WEB_PORTS))

    def add(self, host: str, port: int) -> None:
        self._rules = {*self._rules, (host, port)}  # a new set: another thread may be reading

    def allows(self, host: str, port: int) -> bool:
        host = host.lower().removesuffix(".")
        return any(
            port == allowed and (host.endswith(name[1:]) if name[0] == "*" else host == name)
            for name, allowed in self._rules
        )

    def loopback_ports(self) -> set[int]:
        return {port for name, port in self._rules if name in LOOPBACK and 0 < port < 65536}


class AnyHost(AllowedHosts):
    """Allows every host, and gathers as `entries` those that were asked for."""

    def __init__(self) -> None:
        super().__init__(())
        self.entries: set[str] = set()

    def allows(self, host: str, port: int) -> bool:
        self.entries = {*self.entries, as_entry(host.lower().removesuffix("."), port)}
        return True


def as_entry(host: str, port: int) -> str:
    """How a list would name this destination."""
    return host if port in _WEB_PORTS else f"{host}:{port}"
