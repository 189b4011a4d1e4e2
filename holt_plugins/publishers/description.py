"""What a pull request or a summary comment says about the work."""

import re
import shlex
from typing import Any

from holt.api import Publication
from holt.git.refs import fetch_command
from holt.text import first_line, printable

_MOST_GATES = 50
_CELL_WIDTH = 200
_VERDICTS = {"passed": "✅ passed", "waived": "⚠️ waived", "not_applicable": "not applicable"}


def describe(work: Publication, notes_at: str = "origin") -> tuple[str, str]:
    """The agents' account, and the gates' verdicts, which must survive if that is cut.

    `notes_at` is the remote, as a reader would name it, that has the receipt.
    """
    failure = f"**This work failed.** {work.failure}\n\n" if work.failure else ""
    return failure + (work.summary or work.title), _gates(work, notes_at)


def _gates(work: Publication, notes_at: str) -> str:
    if not (work.commit or work.patch):
        return ""
    if work.receipt is None:
        return "*No receipt: none of Holt's gates vouches for this commit.*"
    claims = work.receipt["predicate"]
    approvers = {it["gate"]: it["by"] for it in claims.get("approvals", ())}
    rows = [_row(gate, approvers.get(gate["name"])) for gate in claims["gates"][:_MOST_GATES]]
    table = "\n".join(["| Gate | Judged by | Verdict |", "|---|---|---|", *rows])
    signer = f"signed by {_code(claims['signed_by'])}" if claims["signed_by"] else "unsigned"
    return (
        f"{table if rows else '**Ungated:** no gate saw this tree.'}\n\n"
        f"The receipt is {signer}. To check it:\n\n"
        f"```\n{fetch_command(notes_at)}\nholt verify {work.commit}\n```"
    )


def _row(gate: dict[str, Any], approver: str | None) -> str:
    judge = (
        approver or shlex.join(gate.get("command") or ()) or gate.get("model") or gate.get("driver")
    )
    return f"| {_code(gate['name'])} | {_code(judge or 'unknown')} | {_verdict(gate)} |"


def _verdict(gate: dict[str, Any]) -> str:
    parts = [_VERDICTS.get(gate["verdict"], "❌ rejected")]
    if gate["verdict"] == "waived":
        parts[0] += f" by {_code(str(gate.get('waived_by')))}"
        parts.append(_code(str(gate.get("waiver_reason") or "no reason given")))
    if seen := gate.get("carried_from_tree"):
        parts.append(f"judged on the tree {_code(str(seen)[:12])}")
    for key in ("flaky", "known_failures", "doubts"):
        if count := len(gate.get(key, ())):
            parts.append(f"{key.replace('_', ' ')}: {count}")
    if gate.get("doubts"):
        settler = gate.get("doubts_settled_by")
        parts[-1] += f", settled by {_code(str(settler)) if settler else 'nobody'}"
    return "; ".join(parts)


def _code(text: str) -> str:
    """A code span that stays one table cell, whatever it holds."""
    text = first_line(" ".join(printable(text).split()), _CELL_WIDTH).replace("|", "\\|")
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"
