"""The manual stays true: its links lead somewhere, and its commands parse."""

import ast
import re
import shlex
import unittest
from pathlib import Path
from urllib.parse import urlsplit

from markdown_it import MarkdownIt

from holt.cli.app import HoltApp

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMAND = re.compile(r"(?:^(?:\$ |\w+=\S+ )?|&& )holt ([a-z][^|<>&\[\n]*?)(?=$| [|<>&#])", re.M)


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors(page):
    found = tokens(page)
    titles = (found[n + 1].content for n, it in enumerate(found) if it.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


class DocsTest(unittest.TestCase):
    def test_links_lead_somewhere(self):
        links = [
            (page, urlsplit(child.attrs["href"]))
            for page in PAGES
            for token in tokens(page)
            for child in token.children or ()
            if child.type == "link_open"
        ]
        self.assertGreater(len(links), len(PAGES))
        for page, link in links:
            if not link.scheme:
                with self.subTest(page=page.name, link=link.geturl()):
                    target = page.parent / link.path if link.path else page
                    self.assertTrue(target.exists())
                    if link.fragment:
                        self.assertIn(link.fragment, anchors(target))

    def test_messages_cite_nothing_that_an_installed_user_lacks(self):
        files = [
            it
            for name in ("docs", "etc", "examples", "scripts")
            for it in (ROOT / name).rglob("*.*")
        ]
        lacked = [str(it.relative_to(ROOT)) for it in files]
        lacked += ["make demo", "make images", "make bench", "scripts/bootstrap"]
        for source in (
            it for name in ("holt", "holt_plugins") for it in (ROOT / name).rglob("*.py")
        ):
            nodes = list(ast.walk(ast.parse(source.read_text())))
            docstrings = {it.value for it in nodes if isinstance(it, ast.Expr)}
            texts = [
                str(it.value)
                for it in nodes
                if isinstance(it, ast.Constant) and it not in docstrings
            ]
            said = "\n".join(texts)
            self.assertEqual([it for it in lacked if it in said], [], source)

    def test_commands_parse(self):
        lines = [
            line
            for page in PAGES
            for token in tokens(page)
            if token.type in ("fence", "code_block")
            for line in COMMAND.findall(token.content)
            if "──" not in line  # a diagram
        ]
        self.assertGreater(len(lines), len(PAGES))
        for line in lines:
            with self.subTest(line):
                _, parser, arguments = HoltApp().build_command(shlex.split(line))
                parser.exit = lambda status, message: self.fail(message)
                parser.parse_args(arguments)
