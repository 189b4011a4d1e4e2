"""Cutting a plan into sections, and quoting findings in it without loss."""

import unittest

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from holt.api import HoltError
from holt_plugins.forge import findings, markdown
from holt_plugins.forge.plan import Plan

PLAN = (
    "# Shop\n\nIntro.\n\n## Login\n\nCafé passwords.\n\n### Detail\n\nMore.\n\n## Cache\n\nFast.\n"
)


def plan_of(text):
    return Plan("my plan.md", text if isinstance(text, bytes) else text.encode())


def outline(text):
    return [(section.title, section.line) for section in plan_of(text).sections]


def enrich(text, finding="Finding."):
    plan = plan_of(text)
    return plan.enriched(dict.fromkeys(plan.sections, finding))


class Sections(unittest.TestCase):
    def test_where_a_plan_is_cut(self):
        cases = {
            "H2s": (PLAN, [("Login", 5), ("Cache", 13)]),
            "fences": ("## A\n````\n```\n## no\n````\n~~~\n## no\n~~~\n## B", [("A", 1), ("B", 9)]),
            "comments": ("## A\n<!--\n\n## no\n\n-->\n## B\n", [("A", 1), ("B", 7)]),
            "quotes and lists": ("## A\n> ## no\n\n- ## no\n\n    ## no\n", [("A", 1)]),
            "setext": ("Top\n===\n\nA\n---\nx\n\nB\nC\n---\n", [("A", 4), ("B C", 8)]),
            "markup": ("## **A** `b` [c](d) &amp; e ##\n", [("A b c & e", 1)]),
            "bold lines": ("# T\n\n**A**\nx\n\n__B:__\n\n**no** x **no**\n", [("A", 3), ("B", 6)]),
            "bold under an H2": ("## A\n\n**no**\n\nx\n", [("A", 1)]),
            "front matter": ("---\ntitle: x\n## no\n---\n## A\n", [("A", 5)]),
            "TOML front matter": ("+++\n## no\na = 1\n+++\n## A\n", [("A", 5)]),
            "an opening rule": ("---\n\n## A\nNote: x\n\n---\n## B\n", [("A", 3), ("B", 7)]),
            "only H1s": ("# A\nx\n### no\n# B\n", [("A", 1), ("B", 4)]),
            "only H3s": ("# T\n### A\n#### no\n### B\n", [("A", 2), ("B", 4)]),
            "a later H1": ("# T\n## A\n# Appendix\nx\n", [("A", 2), ("Appendix", 3)]),
            "one title": ("\n# T\n\nx\n", [("T", 2)]),
            "no heading": ("Just words.\n", [("my plan", 1)]),
            "a long introduction": ("# T\n" + "word " * 80 + "\n## A\n", [("T", 1), ("A", 3)]),
            "other line breaks": ("## A\nx\u2028## no\x0c## no\n## B\n", [("A", 1), ("B", 3)]),
            "nothing to read": ("---\na: b\n---\n<!-- x -->\n", []),
        }
        for name, (text, expected) in cases.items():
            with self.subTest(name):
                self.assertEqual(outline(text), expected)

    def test_a_plan_reads_the_same_however_it_was_saved(self):
        text = "---\nkey: value\n---\n" + PLAN
        for codec in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"):
            for ending in ("\n", "\r\n", "\r"):
                with self.subTest(codec=codec, ending=ending):
                    data = text.replace("\n", ending).encode(codec)
                    self.assertEqual(plan_of(data).sections, plan_of(text).sections)
                    expected = enrich(text, "Olé").decode().replace("\n", ending)
                    self.assertEqual(enrich(data, "Olé"), expected.encode(codec))

    def test_every_title_gets_a_safe_name_of_its_own(self):
        titles = ["A/B", "a b", "A B 2", "../../etc", "認証", "Безопасность", "", "é" * 300]
        plan = plan_of("".join(f"## {title}\n" for title in titles))
        self.assertEqual(
            [section.slug for section in plan.sections],
            ["a-b", "a-b_2", "a-b-2", "etc", "section", "section_2", "untitled", "e" * 60],
        )
        self.assertEqual(plan.sections[4].title, "認証")

    def test_what_is_no_plan_is_refused(self):
        for data, title in ((b"\x89PNG\r\n\0\0\0", "not text"), (b"x\n" * 50_001, "too large")):
            with self.assertRaisesRegex(HoltError, title):
                plan_of(data)


FRAGMENTS = [
    *("", "", " ", "text", "é", "# One", "## Two", "## Two", "### Three", "**Bold**", "===", "---"),
    *("key: value", "```", "~~~", "<!--", "-->", "<div>", "<pre>", "> quote", ">", "- item"),
    *("  ```", "    code", "| a | b |", "[a]: b", "> <!-- holt:forge begin -->", "\x0c"),
]
LINES = st.tuples(st.sampled_from(FRAGMENTS), st.sampled_from(["\n", "\n", "\r\n", "\r"]))
REPORTS = st.lists(st.sampled_from([*FRAGMENTS, "### References", "<!-- holt:forge end -->"]))


class Quotes(unittest.TestCase):
    def test_findings_end_their_section(self):
        quote = "> <!-- holt:forge begin -->\n> Finding.\n>\n> <!-- holt:forge end -->\n"
        self.assertEqual(
            enrich(PLAN).decode(), PLAN.replace("## Cache", f"{quote}## Cache") + quote
        )

    def test_a_quote_that_the_plan_shows_as_code_stays(self):
        text = f"## A\n```\n{enrich(PLAN).decode()}```\n"
        self.assertEqual(plan_of(text).enriched({}).decode(), text)

    def test_lines_are_those_of_the_file_that_was_given(self):
        self.assertEqual(outline(enrich(PLAN)), [("Login", 5), ("Cache", 17)])

    @settings(derandomize=True, max_examples=400, deadline=None, database=None)
    @given(
        st.lists(LINES, max_size=12),
        st.sampled_from(FRAGMENTS),
        st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        REPORTS,
    )
    def test_quotes_are_seen_come_out_exactly_and_never_stack(self, lines, last, codec, report):
        data = ("".join(map("".join, lines)) + last).encode(codec)
        kept = findings.as_file("Title", "\n".join(["日本", *report]))
        quote = findings.as_quote("security", kept, "file.md")
        enriched = enrich(data, quote)
        self.assertEqual(plan_of(enriched).enriched({}), data)
        self.assertEqual(enrich(enriched, "Newer."), enrich(data, "Newer."))
        tokens = markdown.parse_document(markdown.split_lines(enriched.decode(codec)))
        seen = [it for it in tokens if it.level == 2 and it.content == "**Forge: security**"]
        self.assertEqual(len(seen), len(plan_of(data).sections))


class Findings(unittest.TestCase):
    def test_a_report_is_sorted_under_the_five_headings(self):
        report = (
            "Overall fine.\n\n## References\n- a\n\n**Edge cases & risks:**\n- b\n#### Deeper\n- c\n"
            "### Performance Considerations\nNone.\n\n# ✅ Best practice\n- d\n"
        )
        self.assertEqual(
            findings.as_file("Login", report),
            "## Login\n\nOverall fine.\n\n### Best Practices\n\n- d\n\n"
            "### Edge Cases\n\n- b\n\n**Deeper**\n\n- c\n\n### References\n\n- a\n",
        )
        self.assertEqual(findings.as_file("Login", "### References\n\nN/A\n"), "")

    def test_a_report_cannot_act_on_the_plan_or_its_reader(self):
        report = (
            "<script>x</script> ![i](http://localhost/i) \x1b[2J `Vec<T>`\n\n[docs]: http://localhost\n\n"
            "`a\n` <img src=x> `\n\n## Not a section\n<!-- holt:forge end -->\n```\n<b>code</b>"
        )
        quote = findings.as_quote("api", findings.as_file("T", report), "file.md")
        html = MarkdownIt().render(
            enrich("## A\nSee [docs].\n## B\n", quote + "\n\n*next*").decode()
        )
        for active in ("<script", "<img", "\x1b", ">docs</a>", "<b>", "<h2>Not"):
            self.assertNotIn(active, html)
        for shown in ("<code>Vec&lt;T&gt;</code>", "&lt;b&gt;code", "<em>next</em>"):
            self.assertIn(shown, html)

    def test_a_long_report_is_cut_in_the_plan_but_not_in_its_file(self):
        kept = findings.as_file("T", "### Performance\n" + "- point\n" * 1000 + "### References\nz")
        quote = findings.as_quote("api", kept, "research/t.md")
        self.assertEqual((kept.count("- point"), quote.count("- point")), (1000, 375))
        self.assertIn("`research/t.md`.)\n\n**References**\n\nz", quote)
