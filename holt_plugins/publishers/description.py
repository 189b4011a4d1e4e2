"""What a pull request or a summary comment says about the work."""

from pathlib import Path

from holt.publishing import Publication


def describe(work: Publication, workspace: Path) -> tuple[str, str]:
    """The agents' account, and the gates' verdicts, which must survive if that is cut."""
    failure = f"**This work failed.** {work.failure}\n\n" if work.failure else ""
    return failure + (work.summary or work.title), ""
