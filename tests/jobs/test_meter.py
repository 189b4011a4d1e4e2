"""What the relay learns from the answers that pass through it."""

import email.utils
import json
import random
import threading
import time
import unittest

from holt.jobs.network.meter import Meter
from holt.jobs.network.refusals import refusal_of
from holt.jobs.network.usage import AnswerReader, Usage
from tests.jobs.servers import serve
from tests.jobs.test_relay import KEY, AccessTest

PRICES = {"input": 2, "output": 10, "cached_input": 0.2, "cache_write": 2.5}
ANTHROPIC = {
    "input_tokens": 100,
    "cache_read_input_tokens": 800,
    "cache_creation_input_tokens": 100,
}
RESPONSES = {
    "input_tokens": 1000,
    "input_tokens_details": {"cached_tokens": 800},
    "output_tokens": 50,
}
CHAT = {
    "prompt_tokens": 1000,
    "prompt_tokens_details": {"cached_tokens": 800},
    "completion_tokens": 50,
}
START = {"type": "message_start", "message": {"usage": {**ANTHROPIC, "output_tokens": 1}}}
TEXT = {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "word" * 30}}
CHUNK = {"choices": [{"delta": {"content": "word" * 30}}], "usage": None}


def stream(*events, end="\n"):
    return "".join(f"event: x{end}data: {json.dumps(it)}{end}{end}" for it in events).encode()


class Reading(unittest.TestCase):
    def read(self, body, is_stream=True):
        reader, cuts = AnswerReader(is_stream=is_stream), random.Random(1)
        while body:
            size = cuts.randint(1, 40)
            reader.feed(body[:size])
            body = body[size:]
        reader.finish()
        return reader.usage(4000), reader.is_exact

    def test_each_format_streamed_or_not(self):
        anthropic, openai = Usage(1000, 800, 50, 100), Usage(1000, 800, 50)
        last = {"type": "message_delta", "usage": {"input_tokens": None, "output_tokens": 50}}
        completed = {"type": "response.completed", "response": {"error": None, "usage": RESPONSES}}
        for end in ("\n", "\r\n"):
            self.assertEqual(self.read(stream(START, TEXT, last, end=end)), (anthropic, True))
            self.assertEqual(self.read(stream(completed, end=end)), (openai, True))
            chat = stream(CHUNK, {"choices": [], "usage": CHAT}, end=end) + b"data: [DONE]"
            self.assertEqual(self.read(chat), (openai, True))
        wholes = (
            ({**ANTHROPIC, "output_tokens": 50}, anthropic),
            (RESPONSES, openai),
            (CHAT, openai),
        )
        for usage, expected in wholes:
            body = json.dumps({"usage": usage}, indent=1).encode()
            self.assertEqual(self.read(body, is_stream=False), (expected, True))
        self.assertEqual(anthropic.cost(PRICES), (200 + 160 + 250 + 500) / 1e6)

    def test_what_is_cut_short_or_never_counted_is_guessed(self):
        self.assertEqual(self.read(stream(START, TEXT)), (Usage(1000, 800, 30, 100), False))
        self.assertEqual(self.read(stream(CHUNK, CHUNK)), (Usage(1000, 0, 60), False))

    def test_nonsense_counts_for_nothing(self):
        events = [7, [], {"usage": "many"}, {"usage": {"input_tokens": -5}}, {"choices": [1]}]
        body = stream(*events) + b"data: \xff\ndata: " + b"[" * 100_000
        self.assertEqual(self.read(body), (Usage(1000), False))


class Refusals(unittest.TestCase):
    def test_when_a_limit_lifts(self):
        at = time.time() + 3600
        iso = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))
        for headers, error in (
            ({"Retry-After": "3600"}, {}),
            ({"Retry-After": email.utils.formatdate(at, usegmt=True)}, {}),
            ({"anthropic-ratelimit-unified-reset": str(int(at))}, {}),
            ({"anthropic-ratelimit-tokens-remaining": "0", "anthropic-ratelimit-tokens-reset": iso}, {}),
            ({"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "1h0m0s"}, {}),
            ({"retry-after": "3600", "x-ratelimit-remaining-requests": "9", "x-ratelimit-reset-requests": "9h"}, {}),
            ({}, {"resets_at": int(at)}),
            ({"retry-after": "2"}, {"resets_in_seconds": 3600}),
        ):  # fmt: skip
            with self.subTest(headers=headers, error=error):
                self.assertAlmostEqual(refusal_of(429, headers, error).resume_at, at, delta=60)
        for text in ("soon", "-5", "nan", "inf", "1e30", "", "Mon, 01 Jan 2001 00:00:00 GMT"):
            self.assertIsNone(refusal_of(429, {"retry-after": text}, {}).resume_at, text)


class Metering(AccessTest):
    def metered(self, answer, path="/v1", headers=None, **settings):
        self.api, self.meter = serve(self, answer), Meter(prices=PRICES, **settings)
        self.network = self.access()
        self.relay = self.network.relay(self.api.url + path, KEY, headers, self.meter)

    def post(self, path="/v1/chat/completions"):
        answer = self.ask(self.relay, path, "POST", b"{}")
        answer.read()
        return answer.status

    def test_the_request_after_the_budget_is_spent_never_leaves(self):
        costs, body = [], json.dumps({"usage": CHAT}).encode()
        self.metered(
            lambda it: it.reply(body, Content_Type="application/json"),
            budget_usd=0.002,
            on_cost=costs.append,
        )
        self.assertEqual([self.post() for _ in range(3)], [200, 200, 402])
        self.assertEqual((len(self.api.seen), self.meter.halt.kind), (2, "budget"))
        self.assertEqual(costs, [0.00106, 0.00212])

    def test_an_answer_that_is_still_coming_is_billed(self):
        done = threading.Event()
        self.addCleanup(done.set)
        self.metered(lambda it: (it.reply(stream(START), Content_Length=9999), done.wait(60)))
        self.ask(self.relay, "/v1/messages", "POST", b"{}").read(len(stream(START)))
        self.assertEqual(self.meter.total.input, 1000)

    def test_limits_halt_the_job_only_if_they_last(self):
        overloaded = stream({"type": "error", "error": {"type": "overloaded_error"}})
        answers = iter([(b"", 429), (b"", 529), (stream(START), 200), (b"", 429), (b"", 529), (overloaded, 200)])  # fmt: skip
        self.metered(lambda it: it.reply(*next(answers)), max_retries=2)
        self.assertEqual([self.post() for _ in range(7)], [429, 529, 200, 429, 529, 200, 402])
        self.assertEqual((self.meter.halt.kind, self.meter.total.input), ("overloaded", 1000))

    def test_only_a_models_own_endpoint_can_refuse_the_key(self):
        self.metered(lambda it: it.reply(status=401))
        self.assertEqual((self.post("/v1/messages/count_tokens"), self.meter.halt), (401, None))
        self.assertEqual([self.post(), self.post()], [401, 402])
        self.assertEqual(self.meter.halt.kind, "bad_key")

    def test_the_base_urls_query_and_the_users_headers_are_added_on_the_host(self):
        self.metered(lambda it: it.reply(), "/openai/v1?api-version=preview", {"X-Team": "ours"})
        self.assertTrue(self.relay.url.endswith("/openai/v1"), self.relay.url)
        self.post("/openai/v1/responses?beta=true")
        (seen,) = self.api.seen
        self.assertEqual(seen.path, "/openai/v1/responses?beta=true&api-version=preview")
        self.assertEqual(seen.headers["X-Team"], "ours")
