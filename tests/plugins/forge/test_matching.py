"""Who is asked about which section."""

import dataclasses
import unittest

from holt_plugins.forge.assignment import EXHAUSTIVE, Limits, assign
from holt_plugins.forge.matching import match
from holt_plugins.forge.plan import Plan
from holt_plugins.forge.scoring import fitted_weights
from holt_plugins.forge.specialists import ENRICHMENT, ORACLE, Specialist, built_in

TEAM = {name: specialist for name, specialist in built_in().items() if name != ORACLE}
STRONG = "## Threats\n\nAn attacker with stolen credentials must not pass authentication.\n"
WEAK = "## Step\n\nWe log the release.\n"


def selection(text, limits=Limits(), team=TEAM):  # noqa: B008 - frozen
    return assign(Plan("plan.md", text.encode()).sections, team, limits)


def names(*args, **options):
    return [it.specialist.name for it in selection(*args, **options).chosen]


def score(text, name):
    """For the last section."""
    *_, last = match(Plan("plan.md", text.encode()).sections, TEAM.values())
    return next(it.score for it in last if it.specialist.name == name)


class Matching(unittest.TestCase):
    def test_each_specialist_knows_its_subject_under_a_title_that_says_nothing(self):
        texts = {
            "security": "Passwords are hashed, and sessions are revoked when a token leaks.",
            "performance": "The page takes four seconds; caching should halve the latency.",
            "architecture": "The billing module is decoupled from the core by an adapter layer.",
            "testing": "Fixtures and mocks cover the parser; one integration test runs in CI.",
            "data": "A new column is backfilled, and the old rows keep their foreign keys.",
            "api": "The endpoint gains an optional parameter, and the old one is deprecated.",
            "reliability": "After a crash it retries with backoff until the upload recovers.",
            "concurrency": "Two threads race for the mutex, which may deadlock.",
            "operations": "It is deployed as a canary, with alerts and a rollback.",
            "frontend": "The modal renders a button that a screen reader can reach.",
            "documentation": "The README and the tutorial need a note, as does the changelog.",
            "simplicity": "This is over-engineered: we can simplify it and drop the dead code.",
        }
        for name, text in texts.items():
            with self.subTest(name):
                self.assertEqual(names(f"## Step 3\n\n{text}\n"), [name])

    def test_words_that_only_look_like_a_subject_earn_nothing(self):
        text = (
            "## Step\n\nThe author performs it, with access to the contents.\n\n<!-- security -->\n"
        )
        self.assertEqual(names(text + "[It](https://example.invalid/security/api)\n"), [])
        self.assertEqual(names("## Table of contents\n\n- Security\n- Performance\n"), [])
        self.assertEqual(names("## Step\n\nA data race.\n", EXHAUSTIVE), ["concurrency"])

    def test_the_words_that_earned_a_match_are_named_with_the_title_first(self):
        found = selection("## Latency\n\nIt has `cacheMisses` and benchmarks.\n").chosen[0].match
        self.assertEqual(found.words, ("latency", "cache misses", "benchmarks"))

    def test_the_best_guess_stands_in_for_a_strong_match(self):
        (guess,) = selection(WEAK).chosen
        self.assertEqual(guess.specialist.name, "operations")
        self.assertLess(guess.match.score, Limits().threshold)

    def test_a_section_with_no_subject_is_left_alone(self):
        for text in (
            "## Timeline\n\nWe expect to start in March, and will name an owner for each phase.\n",
            "## Open questions\n\nShould the team meet weekly? Who writes down the results?\n",
            "## Status\n\nAccepted. This version replaces the earlier proposal.\n",
        ):
            with self.subTest(text):
                self.assertEqual((names(text), len(selection(text).unmatched)), ([], 1))

    def test_the_rest_of_the_plan_tips_a_doubtful_section(self):
        doubtful = "## Step\n\nThe token is checked against the policy.\n"
        other = "## Speed\n\nThe benchmark shows less latency and more throughput.\n"
        self.assertGreater(
            score(STRONG * 3 + doubtful, "security"), score(other * 3 + doubtful, "security") + 0.1
        )

    def test_a_term_counts_for_more_in_a_subheading(self):
        text = "## Step\n\n{}Deadlocks\n\nWe look at each in turn.\n"
        self.assertGreater(*(score(text.format(mark), "concurrency") for mark in ("### ", "")))

    def test_sections_know_the_headings_above_and_within_them(self):
        text = "# A\n\n## B\n\n### C\n\n### D\n\n# E\n\n## F\n"
        self.assertEqual(
            [(it.title, it.parent, it.subheadings) for it in Plan("p.md", text.encode()).sections],
            [("B", "A", "C. D"), ("E", "E", ""), ("F", "E", "")],
        )

    def test_every_built_in_subject_has_weights(self):
        subjects = {name for name, it in TEAM.items() if it.tier == ENRICHMENT}
        self.assertEqual(set(fitted_weights()), subjects)

    def test_words_that_a_user_adds_to_a_built_in_are_not_outweighed(self):
        own = dataclasses.replace(
            TEAM["data"], terms={"topics": ["ledger"]}, added=frozenset({"ledger"})
        )
        text = STRONG + "The ledger is one of two ledgers.\n"
        self.assertEqual(names(text, team={**TEAM, "data": own}), ["security", "data"])

    def test_the_total_cap_keeps_the_best_matches_wherever_they_are(self):
        chosen = selection(WEAK * 5 + STRONG, Limits(max_total=2))
        self.assertEqual([it.section.line for it in chosen.chosen], [1, 16])
        self.assertEqual(chosen.over_cap, 4)

    def test_the_cap_per_section(self):
        text = "## Security, performance, testing and concurrency\n"
        self.assertEqual((len(names(text)), len(names(text, EXHAUSTIVE))), (3, 5))

    def test_the_research_tier_joins_only_when_exhaustive_and_takes_what_is_left(self):
        text = "## Prior art\n\nBest practices.\n\n## 概要\n\nこんにちは\n"
        self.assertEqual(names(text), [])
        self.assertEqual(names(text, EXHAUSTIVE), ["practice", "practice"])

    def test_a_users_specialist_is_not_crowded_out_in_any_script(self):
        own = Specialist(name="own", perspective="p", is_custom=True)
        for topics, text in (
            (["invoice", "refund"], "Invoices are refunded."),
            (["請求", "返金"], "請求書の返金"),
        ):
            team = {**TEAM, "own": dataclasses.replace(own, terms={"topics": topics})}
            self.assertEqual(names(STRONG + text, team=team), ["security", "own"])

    def test_the_oracle_seconds_the_best_match_within_the_caps(self):
        chosen = selection(WEAK + STRONG, Limits(max_total=2), built_in()).chosen
        self.assertEqual([it.name for it in chosen], ["threats.security", "threats.oracle"])
        self.assertNotIn(ORACLE, names(STRONG, Limits(max_per_section=1), built_in()))
