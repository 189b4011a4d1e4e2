"""The connection to a Docker Engine. The SDK is imported on first use, since that is slow."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from holt.containers.ssh import bridge_to
from holt.errors import HoltError, SandboxUnavailable

_GREETING_TIMEOUT = 10
_CALL_TIMEOUT = 120
Record = dict[str, Any]  # as the Engine API sends it


class Unreachable(SandboxUnavailable):
    """The engine is missing, hung or forbidden."""


class NoEngine(Unreachable):
    """Nothing listens, so nothing of holt's is running there."""


class Refused(HoltError):
    """The engine answered with an error. `status` is the HTTP status."""

    status = 0


def settings() -> dict[str, str]:
    """The variables that a child process needs to find the same engine."""
    return {name: text for name, text in os.environ.items() if name.startswith("DOCKER_")}


class Engine:
    """A connection to one Docker Engine.

    `choice` is a URL or a context's name; the default is what `docker` itself would use. `patience`
    bounds every call, for those who would rather do without an answer than wait.
    """

    def __init__(self, choice: str = "", patience: float | None = None) -> None:
        self._choice = choice
        self._patience = patience
        self._address = ""
        self._client: Any = None
        self._lock = threading.Lock()

    @cached_property
    def choice(self) -> str:
        """What finds this engine again, even after `docker context use`."""
        from docker.context.config import get_current_context_name

        chosen = self._choice or os.environ.get("DOCKER_HOST") or os.environ.get("DOCKER_CONTEXT")
        return chosen or str(get_current_context_name())

    @contextlib.contextmanager
    def trying(self, action: str) -> Iterator[Any]:
        """Yield the SDK's `APIClient`, and turn whatever it raises into a `HoltError`."""
        from docker.errors import APIError, DockerException
        from urllib3.exceptions import HTTPError

        try:
            api = self._connect()
        except (DockerException, OSError, ValueError) as error:
            raise self._unreachable(error) from error
        try:
            yield api
        except APIError as error:
            refused = Refused(f"Docker could not {action}", str(error.explanation or error))
            refused.status = error.status_code or 0
            raise refused from error
        except DockerException as error:  # such as a credential helper that fails
            raise Refused(f"Docker could not {action}", str(error)) from error
        except (HTTPError, OSError) as error:
            raise self._unreachable(error) from error

    @cached_property
    def info(self) -> Record:
        with self.trying("describe itself") as api:
            return dict(api.info())

    def has_feature(self, name: str) -> bool:
        """Whether a security option such as `rootless` or `userns` is on."""
        return any(f"name={name}" in each for each in self.info.get("SecurityOptions") or ())

    @property
    def is_rootless(self) -> bool:
        return self.has_feature("rootless") or bool(self.info.get("Rootless"))  # as Podman says it

    @property
    def is_remote(self) -> bool:
        """Whether its address is another machine's, so that it cannot see this one's files."""
        with self.trying("answer"):
            parts = urlsplit(self._address)
        is_loopback = parts.hostname in (None, "localhost", "127.0.0.1", "::1")
        return parts.scheme == "ssh" or not (is_loopback or "unix" in parts.scheme)

    @property
    def socket_path(self) -> str:
        """Where the engine listens, if that is a file."""
        with self.trying("answer") as api:
            return str(getattr(api.get_adapter(api.base_url), "socket_path", ""))

    def containers(self, *labels: str, sizes: bool = False) -> list[Record]:
        """The containers, running or not, that have every label. Each is `KEY` or `KEY=VALUE`."""
        with self.trying("list containers") as api:
            return list(api.containers(all=True, size=sizes, filters={"label": list(labels)}))

    def networks(self, *labels: str) -> list[Record]:
        with self.trying("list networks") as api:
            return list(api.networks(filters={"label": list(labels)}))

    def volumes(self, *labels: str) -> list[Record]:
        with self.trying("list volumes") as api:
            return list(api.volumes(filters={"label": list(labels)})["Volumes"] or ())

    def inspect(self, kind: str, name: str) -> Record | None:
        """A `container`, `image`, `network` or `volume`, or None if there is none of that name."""
        with unless_status(404), self.trying(f"look up the {kind} {name}") as api:
            return dict(getattr(api, f"inspect_{kind}")(name))
        return None

    def remove_container(self, name: str) -> None:
        """Kill it if need be, and return once it is gone, whoever else is removing it."""
        with unless_status(404):
            with unless_status(409), self.trying("remove a container") as api:
                api.remove_container(name, force=True, v=True)
                return
            with self.trying("remove a container") as api:
                api.wait(name, timeout=_CALL_TIMEOUT, condition="removed")

    def remove(self, kind: str, name: str) -> None:
        """Remove a `network`, `volume` or `image`, if it is still there."""
        with unless_status(404), self.trying(f"remove the {kind} {name}") as api:
            getattr(api, f"remove_{kind}")(name)

    def remove_all(self, *labels: str) -> None:
        """Remove the containers that have every label, and then the volumes."""
        for container in self.containers(*labels):
            self.remove_container(container["Id"])
        for volume in self.volumes(*labels):
            self.remove("volume", volume["Name"])

    def close(self) -> None:
        """Drop idle connections. It can still be used."""
        if self._client:
            self._client.close()

    def __del__(self) -> None:
        self.close()

    def _connect(self) -> Any:
        with self._lock:
            if self._client is None:
                self._client = self._new_client()
            return self._client

    def _new_client(self) -> Any:
        from docker import APIClient
        from docker.context import ContextAPI
        from docker.errors import DockerException
        from docker.utils import kwargs_from_env

        where: Mapping[str, Any]
        if ":" in self.choice:
            where = kwargs_from_env(environment={**os.environ, "DOCKER_HOST": self.choice})
        elif self.choice == "default":
            where = {}
        elif context := ContextAPI.get_context(self.choice):
            where = {"base_url": context.Host, "tls": context.TLSConfig or False}
        else:
            raise DockerException("there is no such context")
        self._address = where.get("base_url") or ""
        if self._address.startswith("ssh://"):
            where = {"base_url": bridge_to(self._address).url}
        client: Any = APIClient
        # Given no version, it would ask for one before it can be told to ignore the environment.
        api = client(**where, version="1.41", timeout=self._patience or _GREETING_TIMEOUT)
        api.trust_env = False  # the user's web proxy and CA bundle are not for the engine
        if self._address.startswith("ssh://"):  # it would have a pool, and so a login, for each URL
            adapter = api.get_adapter(api.base_url)
            one_pool = functools.partial(adapter.get_connection, api.base_url)
            adapter.get_connection = lambda url, proxies=None: one_pool()
        api._version = api._retrieve_server_version()
        api.timeout = self._patience or _CALL_TIMEOUT
        return api

    def _unreachable(self, error: BaseException) -> Unreachable:
        while cause := error.__cause__ or error.__context__:
            error = cause
        steps = "Start Docker, or choose an engine with DOCKER_HOST or `docker context use`."
        if isinstance(error, PermissionError):
            steps = "Join the docker group and log in again, or use a rootless engine."
        elif isinstance(error, TimeoutError):
            steps = "It is there but does not answer. Restart Docker."
        where = self.choice if ":" in self.choice else f"the context '{self.choice}'"
        why = getattr(error, "strerror", None) or error
        if self._address.startswith("ssh://"):
            with contextlib.suppress(ValueError):
                why = bridge_to(self._address).complaint or why
            steps = "`ssh` must log in there with no prompt, and be able to run `docker`."
        is_absent = isinstance(error, FileNotFoundError | ConnectionRefusedError)
        return (NoEngine if is_absent else Unreachable)(
            "Docker is not reachable", f"Tried {where}: {why}", steps
        )


@contextlib.contextmanager
def unless_status(*harmless: int) -> Iterator[None]:
    """Leave the block quietly if the engine refuses with one of these."""
    try:
        yield
    except Refused as refused:
        if refused.status not in harmless:
            raise
