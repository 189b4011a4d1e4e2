"""A bid script, run as a job: the artefact on stdin, one bid word out."""

import dataclasses

from holt.config.model import BIDS, Agent
from holt.jobs.driver import Driver
from holt.jobs.outcome import Outcome
from holt.jobs.workbench import Workbench
from holt.text import compact_json, first_line, readable


def as_bidder(agent: Agent, timeout: float) -> Agent:
    return dataclasses.replace(agent, image=agent.bid_image or agent.image, timeout=timeout)


class BidScript(Driver):
    def run(self, bench: Workbench) -> Outcome:
        assert bench.task.target
        record = {**bench.task.target.as_dict(), "payload": readable(bench.task.target.payload)}
        stdin = compact_json(record).encode(errors="replace") + b"\n"
        done = bench.execute(bench.agent.bid_script, stdin=stdin, output_limit=1 << 20)
        said = done.output.decode(errors="replace").strip()
        if done.problem:
            return Outcome.failure(
                f"it {done.problem}" + (f" ({first_line(said)})" if said else "")
            )
        if said not in BIDS:
            return Outcome.failure(f"it printed {said[:80]!r}, not one of {', '.join(BIDS)}")
        return Outcome(artefact_type="Bid", payload=said)
