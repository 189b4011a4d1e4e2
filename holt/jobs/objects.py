"""Which of the store's objects a job needs, where it cannot be shown the store itself."""

import re

from holt.jobs.job import Job
from holt.jobs.sandbox import Share
from holt.workspace.checkout import Checkout
from holt.workspace.packs import packs_for

TARGET = "/holt/objects"
_FULL_ID = re.compile(r"\b(?:[0-9a-f]{40}|[0-9a-f]{64})\b")
_MOST_NAMED = 50


def needed_by(job: Job, checkout: Checkout) -> list[Share]:
    """The history of its checkout and of the refs that it sees, and the commits it is told of."""
    own = [job.start, checkout.start, *_named_in_task(job, checkout)]
    files = packs_for(checkout.store, [job.base, *checkout.view.refs.values()], own)
    return [Share(it, f"{TARGET}/pack/{it.name}", content_key=it.name) for it in files]


def _named_in_task(job: Job, checkout: Checkout) -> list[str]:
    task = job.task
    texts = [it.payload for it in (task.target, *task.feedback, *reversed(task.context)) if it]
    words = (word for text in texts for word in _FULL_ID.findall(text) or [text])
    named = [it for it in dict.fromkeys(words) if len(it) < 100 and it != job.start]
    return [checkout.store.find_commit(it, job.start) for it in named[:_MOST_NAMED]]
