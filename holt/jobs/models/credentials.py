"""Which of the user's keys or tokens an agent runs on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from holt.errors import HoltError


@dataclass(frozen=True)
class Credential:
    """A variable that may hold a key, and the API where that kind of key is good."""

    variable: str
    kind: str
    base_url: str
    is_subscription: bool = False
    source: str = ""


def choose(accepted: Sequence[Credential], variables: Mapping[str, str], title: str) -> Credential:
    for credential in accepted:
        if credential.variable in variables:
            return credential
    choices = "".join(
        f"\n  {each.variable}: {each.kind}{f', from {each.source}' if each.source else ''}"
        for each in accepted
    )
    raise HoltError(
        f"no key for {title}",
        f"Holt never uses the login that {title} keeps on this machine.",
        f"Export one of these, then try again:{choices}",
    )


def describe(chosen: Credential, accepted: Sequence[Credential], names: Mapping[str, str]) -> str:
    if not chosen.variable:
        return "has no `key_variable`, so it is not metered, and reaches only its `network`"
    text = f"uses the {chosen.kind} in {chosen.variable}"
    others = (each.variable for each in accepted if each.variable != chosen.variable)
    if unused := [name for name in others if name in names]:
        text += f", not {' or '.join(unused)}"
    return text + ("; its dollar figures are estimates" if chosen.is_subscription else "")
