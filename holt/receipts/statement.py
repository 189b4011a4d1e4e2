"""A receipt as data: an in-toto Statement about one commit. docs/receipts.md has the format."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from holt.blackboard.records import Artefact

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:holt:receipt:v1"
TRAILER = "Holt-Receipt"
MAX_RECEIPT_BYTES = 4 * 1024 * 1024
Receipt = dict[str, Any]
_OBJECT_ID = re.compile("[0-9a-f]{40,64}")
_LAST_MOMENT_MS = 10**14


def canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def digest(value: object) -> str:
    return "sha256:" + hashlib.sha256(canonical(value)).hexdigest()


def signed_part(receipt: Mapping[str, Any]) -> bytes:
    return canonical({key: value for key, value in receipt.items() if key != "signature"})


def chain_digest(artefacts: Iterable[Artefact]) -> str:
    """One hash over a list of artefacts.

    Each link is the SHA-256 of the link before it, in hex, and the next artefact.
    """
    link = ""
    for artefact in artefacts:
        link = hashlib.sha256(link.encode() + canonical(artefact.as_dict())).hexdigest()
    return f"sha256:{link}"


def statement(claims: Mapping[str, Any], commit: str) -> Receipt:
    return {
        "_type": STATEMENT_TYPE,
        "subject": [
            {
                "name": f"holt/{claims['workflow'][:8]}" if claims["workflow"] else commit,
                "digest": {"gitCommit": commit, "gitTree": claims["tree"]},
            }
        ],
        "predicateType": PREDICATE_TYPE,
        "predicate": claims,
    }


def parse(text: bytes) -> Receipt:
    """Read a receipt. Raises ValueError unless it has every part that the readers rely on."""
    try:
        receipt: Receipt = json.loads(text, object_pairs_hook=_without_duplicates)
        claims, (subject,) = receipt["predicate"], receipt["subject"]
        gates, kinds = claims["gates"], (receipt["_type"], receipt["predicateType"])
        texts = [subject["digest"]["gitCommit"], claims["tree"], claims["workflow"] or ""]
        texts += [claims.get("base") or "", claims.get("base_tree") or ""]
        texts += [gate[key] for gate in gates for key in ("name", "verdict", "tree")]
        texts += [claims["goal"]["title"], claims["signed_by"] or "", receipt.get("signature", "")]
        lists = [
            gate.get(key, []) for gate in gates for key in ("doubts", "flaky", "known_failures")
        ]
        lists += [claims.get(key, []) for key in ("left_out", "allowed")]
        tables = [gate.get("definition", {}) for gate in gates]
        tables += [doubt for gate in gates for doubt in gate.get("doubts", [])]
        moment = claims.get("made_at_ms", 0)
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"a part is missing or of the wrong kind ({error})") from error
    if kinds != (STATEMENT_TYPE, PREDICATE_TYPE):
        raise ValueError(f"it is of a kind that this holt does not know: {kinds[1]}")
    for kind, parts in ((str, texts), (list, [gates, *lists]), (dict, tables), (int, [moment])):
        if not all(isinstance(each, kind) for each in parts):
            raise ValueError("a part is of the wrong kind")
    commits = filter(None, (subject["digest"]["gitCommit"], claims.get("base")))
    if not (all(map(_OBJECT_ID.fullmatch, commits)) and 0 <= moment < _LAST_MOMENT_MS):
        raise ValueError("a commit or a time in it is not one")
    return receipt


def trailer_of(commit_message: str) -> str:
    """The last one: the goal, which comes earlier in the message, could imitate it."""
    return "".join(re.findall(rf"^{TRAILER}: (\S+)$", commit_message, re.MULTILINE)[-1:])


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) != len(pairs):
        raise ValueError("a key appears twice, so two readers could disagree on it")
    return fields
