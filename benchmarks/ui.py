"""The live page in real Chromium: how soon it shows an event, and its first screen at scale."""

import contextlib
import shutil
import statistics
import subprocess
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks.harness import HOLT, Bench, Row, alone, compared, in_words, medians, noted, timed
from benchmarks.scale import populate
from holt.api import Artefact
from holt.blackboard import user_messages

LARGE, SMALL = 10_000, 10
_EVENTS = 40
_WRITER = {
    "command": [
        "sh",
        "-c",
        "read -r _; seq 300 | sed 's/.*/value_& = &/' > new.py; git add -A; git commit -qm work; "
        """printf '{"artefact_type":"CodeCommit","artefact_payload":"%s","summary":"done"}' """
        "$(git rev-parse HEAD)",
    ],
    "bids": {"GoalDefined": "exclusive"},
    "workspace": {"mode": "rw"},
}
# Notes the time of the first frame in which the page holds a word.
_WATCH = """word => { window.shown = new Promise(done => {
  const main = document.querySelector("main");
  const watcher = new MutationObserver(() => {
    if (!main.textContent.includes(word)) return;
    watcher.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(Date.now())));
  });
  watcher.observe(main, {subtree: true, childList: true, characterData: true});
}) }"""


def measure() -> Iterator[Row]:
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        yield noted("The live page", "not measured: there is no Chromium")
        return
    with contextlib.ExitStack() as stack:
        large, small = (stack.enter_context(contextlib.closing(Bench())) for _ in range(2))
        populate(large, LARGE, workers=1)
        populate(small, SMALL, workers=1)
        browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=chromium)
        pages = [browser.new_page() for _ in range(2)]
        for page, bench in zip(pages, (small, large), strict=True):
            page.goto(stack.enter_context(_serving(bench)))
        counted = timed(lambda: pages[1].wait_for_selector("#spend:has-text('$')", timeout=600_000))
        fetches = [lambda it=it: it.request.get(it.url).body() for it in reversed(pages)]
        loads = [it.reload for it in reversed(pages)]
        for work, actions in (("First screen in Chromium", loads), ("Its HTML alone", fetches)):
            times = medians(21, *actions)
            yield compared(f"{work}, {LARGE:,} workflows", *times, f"with {SMALL}", 1.5)
        yield noted(f"Today's spend appears, if all {LARGE:,} are today's", in_words(counted))
        pages[0].close()
        with large.entered():
            yield from _latencies(large, pages[1])


def _latencies(bench: Bench, page: Any) -> Iterator[Row]:
    board = bench.board()

    def set_goal(word: str) -> None:
        board.post(Artefact(type="GoalDefined", payload=word))

    def delay(cause: Callable[[str], object], word: str) -> float:
        page.evaluate(_WATCH, word)
        cursor = board.cursor()
        cause(word)
        shown_ms = page.evaluate("window.shown")
        page.wait_for_timeout(300)  # so that each event meets a page at rest
        return float(shown_ms - next(board.events(cursor, timeout=0)).at_ms) / 1000

    def row(where: str, cause: Callable[[str], object]) -> Row:
        page.wait_for_selector("#connection.good")
        times = sorted(delay(cause, f"word-{number}.") for number in range(_EVENTS))
        median, slow = statistics.median(times), times[round(0.95 * _EVENTS) - 1]
        figure = f"p50 {in_words(median)}, p95 {in_words(slow)}"
        return alone(f"Event to screen, {where}", figure, "< 200 ms", slow < 0.2)

    yield row("a new goal on the first screen", set_goal)
    bench.holt("down")
    board = bench.start({"Coder": _WRITER})
    workflow_id = bench.json("forage", "--wait", "Write 300 lines")["artefact_id"]
    page.goto(f"{page.url}i/default-1/{workflow_id}")
    yield row("beside a diff of 300 lines", lambda it: user_messages.post(board, workflow_id, it))


@contextlib.contextmanager
def _serving(bench: Bench) -> Iterator[str]:
    argv = [HOLT, "ui", "--no-open", "--quiet"]
    with subprocess.Popen(argv, cwd=bench.root, env=bench.env, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().decode().strip()
        finally:
            server.terminate()
