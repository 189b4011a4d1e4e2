"""All that an agent was told, said and saw in a job. Secrets were redacted as it was written."""

from dataclasses import dataclass
from pathlib import Path

from holt.jobs.log import transcript_of
from holt.service import logs
from holt.service.base import Service

USUAL_LIMIT = 4 << 20


@dataclass(frozen=True)
class Transcript:
    """One attempt at a job. `text` is an agent's, so it must be shown as text and nothing else."""

    job_id: str
    agent: str
    attempt: int
    text: str
    is_cut: bool


def find(service: Service, word: str) -> logs.Logs:
    """As `logs.find`, but with the whole transcript of each job that has more than its log."""
    found = logs.find(service, word)
    return logs.Logs(lambda: [_fullest(path) for path in found.files()], found.may_grow)


def read(service: Service, word: str, limit: int = USUAL_LIMIT) -> list[Transcript]:
    """The transcripts of an agent, a job or a workflow, oldest first, up to `limit` bytes each."""
    paths = (path for path in find(service, word).files() if path.parent.parent.name == "jobs")
    return [of_log(path, limit) for path in paths]


def of_log(log: Path, limit: int = USUAL_LIMIT) -> Transcript:
    """One attempt's transcript. Beyond `limit`, its beginning is left out."""
    job_id, _, attempt = log.stem.rpartition("-")
    with open(path := _fullest(log), "rb") as file:
        is_cut = bool(file.seek(max(path.stat().st_size - limit, 0)))
        text = file.read(limit).decode(errors="replace")
    return Transcript(job_id, log.parent.name, int(attempt), text, is_cut)


def _fullest(log: Path) -> Path:
    return whole if (whole := transcript_of(log)).exists() else log
