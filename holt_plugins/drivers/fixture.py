"""A fixture: the JSON file that scripts what the `mock` driver does."""

import json
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from voluptuous import REMOVE_EXTRA, Invalid, MultipleInvalid, Required, Schema

from holt.api import HoltError
from holt.parsing import values as v
from holt.text import decode

MAX_FIXTURE_BYTES = 16 << 20


@dataclass(frozen=True)
class Operation:
    """One step of a fixture.

    `path` is relative to the workspace, or to the output folder for `write_output`.
    """

    type: str
    path: str
    content: str = ""


@dataclass(frozen=True)
class Fixture:
    operations: Sequence[Operation]
    success: bool
    result_text: str = ""
    summary: str = ""


def _path(value: Any) -> str:
    path = posixpath.normpath(v.text(value).lstrip("/"))
    if path == "." or path.split("/")[0] == "..":
        raise Invalid(f"'{value}' is not a file inside its folder")
    return path


def _string(value: Any) -> str:
    if not isinstance(value, str):
        raise Invalid("expected text")
    return value


def _truth(value: Any) -> bool:
    return value if isinstance(value, bool) else v.boolean(str(value))


_OPERATION = {
    Required("type"): v.one_of("write_file", "append_file", "delete_file", "write_output"),
    Required("path"): _path,
    "content": _string,
}
_SCHEMA = Schema(
    {
        Required("version"): v.one_of("v1"),
        "operations": [_OPERATION],
        Required("outcome"): {
            Required("success"): _truth,
            "result_text": _string,
            "summary": _string,
        },
    },
    extra=REMOVE_EXTRA,
)
_EXAMPLE = """
  {"version": "v1",
   "operations": [{"type": "write_file", "path": "a.txt", "content": "hello"}],
   "outcome": {"success": true, "result_text": "Add a.txt"}}"""


def parse_fixture(data: bytes, name: str) -> Fixture:
    try:
        if len(data) > MAX_FIXTURE_BYTES:
            raise ValueError(f"it is larger than {MAX_FIXTURE_BYTES >> 20} MiB")
        keys = _SCHEMA(json.loads(decode(data), object_hook=_without_nulls))
    except MultipleInvalid as error:
        key = "".join(f"[{it}]" if isinstance(it, int) else f".{it}" for it in error.path)
        why = f"{key[1:] or 'top level'}: {error.msg}"
    except (ValueError, RecursionError) as error:
        why = str(error)
    else:
        return Fixture([Operation(**it) for it in keys.get("operations", ())], **keys["outcome"])
    raise HoltError("invalid mock fixture", f"{name}: {why}.", f"For example:{_EXAMPLE}")


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}
