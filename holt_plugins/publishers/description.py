"""What a pull request or a summary comment says about the work."""

import re
import shlex
from typing import Any

from holt.api import Publication
from holt.git.refs import FETCH_COMMAND
from holt.text import first_line, printable

_MOST_GATES = 50
_CELL_WIDTH = 200


def describe(work: Publication) -> tuple[str, str]:
    """The agents' account, and the gates' verdicts, which must survive if that is cut."""
    failure = f"**This work failed.** {work.failure}\n\n" if work.failure else ""
    return failure + (work.summary or work.title), _gates(work)


def _gates(work: Publication) -> str:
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
        f"```\n{FETCH_COMMAND}\nholt verify {work.commit}\n```"
    )


def _row(gate: dict[str, Any], approver: str | None) -> str:
    judge = (
        approver or shlex.join(gate.get("command") or ()) or gate.get("model") or gate.get("driver")
    )
    verdict = "✅ passed" if gate["verdict"] == "passed" else "❌ rejected"
    return f"| {_code(gate['name'])} | {_code(judge or 'unknown')} | {verdict} |"


def _code(text: str) -> str:
    """A code span that stays one table cell, whatever it holds."""
    text = first_line(" ".join(printable(text).split()), _CELL_WIDTH).replace("|", "\\|")
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"
