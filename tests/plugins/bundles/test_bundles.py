"""Bundles: their archives, the cache, aliases, and their place in a team."""

import gzip
import json
import os
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from holt.api import HoltError
from holt.references.reference import Remote
from holt_plugins.bundles import archive as archives
from holt_plugins.bundles import cache, download
from tests.jobs.servers import serve
from tests.oneshot.base import RunTest, archive, bundle_bytes, member, operation, sha256

BUNDLE = bundle_bytes("touch made")


def link(name, target, kind=tarfile.SYMTYPE):
    return member(name, kind, linkname=target)


class ArchiveTest(RunTest):
    def refused(self, data, cause):
        (folder := self.scratch / os.urandom(4).hex()).mkdir()
        with self.assertRaisesRegex(HoltError, cause):
            archives.inspect(self.saved("bad.tgz", data), unpack_to=folder)
        self.assertEqual(os.listdir(folder), [])

    def test_what_could_escape_is_refused(self):
        for cause, *members in [
            ("outside", member("../evil")),
            ("outside", member(f"{self.scratch}/evil")),
            ("outside", link("up", "..")),
            ("outside", link("absolute", str(self.scratch))),
            ("outside", link("a/b", ".."), link("c", "a/b/..")),
            ("outside", link("hard", "../bad.tgz", tarfile.LNKTYPE)),
            ("beneath a link", link("a", "bin"), member("A/file")),
            ("device or a pipe", member("pipe", tarfile.FIFOTYPE)),
        ]:
            with self.subTest(members[0][0].name):
                self.refused(bundle_bytes("", *members), cause)

    def test_what_is_too_large_is_refused(self):
        for kind, cause in [
            (tarfile.REGTYPE, "more than 2 GiB"),
            (tarfile.GNUTYPE_LONGNAME, "absurd"),
        ]:
            header = member("bomb", kind, size=3 << 30)[0].tobuf()
            self.refused(gzip.compress(header + bytes(4 << 20)), cause)
        with mock.patch.object(archives, "MAX_ENTRIES", 1):
            self.refused(BUNDLE, "unpacks to more")

    def test_what_is_no_bundle_is_refused(self):
        manifest = member("manifest.json", data=b"{}")
        self.refused(b"<html>", "not a whole .tar.gz")
        self.refused(BUNDLE[:100], "not a whole .tar.gz")
        self.refused(archive(manifest), "no bin/agent")
        self.refused(archive(member("top/manifest.json")), "no wrapping folder")
        self.refused(archive(member("manifest.json", data=b"[]")), "not a JSON object")

    def test_links_inside_work_and_special_modes_go(self):
        self.run_holt(
            "--agent",
            self.bundle(
                "cd /holon/agent; test ! -u lib/tool; modules/.bin/tool; ./same",
                member("lib/tool", data=b"#!/bin/sh\necho ran\n", mode=0o4755),
                link("modules/.bin/tool", "../../lib/tool"),
                link("same", "./lib/tool", tarfile.LNKTYPE),
            ),
        )
        self.assertEqual(self.output("evidence/execution.log"), "ran\nran\n")


class CacheTest(RunTest):
    def setUp(self):
        super().setUp()
        self.server = serve(self, lambda request: request.reply(BUNDLE, Content_Encoding="gzip"))
        self.url = f"{self.server.url}/agent.tar.gz"
        self.pinned = f"{self.url}#sha256={sha256(BUNDLE)}"
        self.cached = self.scratch / f"cache/bundles/{sha256(BUNDLE)}/bundle.tar.gz"

    def fetch(self, url=None, say=lambda text: None):
        return cache.Cache(self.env).fetch(Remote(url or self.url, sha256(BUNDLE)), say)

    def test_a_pinned_url_is_fetched_once_and_mended_if_damaged(self):
        self.assertEqual(
            self.run_holt("--agent", self.pinned)["metadata"]["sha256"], sha256(BUNDLE)
        )
        self.assertIn("Downloading", self.stderr)
        self.assertEqual(self.fetch(f"{self.server.url}/mirror.tgz"), self.cached)
        self.assertEqual(len(self.server.seen), 1)
        self.cached.write_bytes(bundle_bytes("exit 1"))
        self.assertEqual(self.run_holt("--agent", self.pinned)["changed_files"], 1)
        self.assertEqual((len(self.server.seen), self.cached.read_bytes()), (2, BUNDLE))

    def test_an_unpinned_url_warns_and_is_kept_until_installed_again(self):
        self.env["HOLON_AGENT_BUNDLE"] = self.url
        self.run_holt()
        self.assertIn(f"not pinned. Add #sha256={sha256(BUNDLE)}", self.stderr)
        self.assertEqual(len(self.server.seen), 1)
        self.holt("agent", "install", self.url, "--name", "latest")
        self.env["HOLT_AGENT"] = "latest"
        self.run_holt()
        self.assertEqual(len(self.server.seen), 2)

    def test_quiet_hides_the_download_but_not_the_warning(self):
        (warning,) = self.run_holt("--agent", self.url, "--quiet")["warnings"]
        self.assertIn("not pinned", warning)
        self.assertEqual((self.stderr, len(self.server.seen)), (f"Warning: {warning}\n", 1))

    def test_a_wrong_hash_keeps_nothing(self):
        run = ("run", "-g", "x", "--agent")
        self.fails("bundle checksum mismatch", *run, f"{self.url}#sha256={'0' * 64}")
        self.assertEqual([it.suffix for it in self.scratch.glob("cache/*/*")], [".lock"])
        self.fails("invalid bundle hash", *run, f"{self.url}#sha256=abcd")
        self.fails("invalid bundle URL", *run, "file:///agent.tar.gz")

    def test_concurrent_runs_download_once(self):
        together = threading.Barrier(6)
        with ThreadPoolExecutor(6) as pool:
            paths = set(pool.map(lambda _: (together.wait(), self.fetch())[1], range(6)))
        self.assertEqual((paths, len(self.server.seen)), ({self.cached}, 1))

    def test_progress(self):
        with mock.patch.object(download, "_SAY_EVERY", 0):
            self.fetch(say=(said := []).append)
        self.assertRegex(said[1], r"[\d.]+ KiB of [\d.]+ KiB")

    def test_failed_downloads_say_why_and_keep_tokens_out(self):
        for cause, how in [
            ("404", {"status": 404}),
            ("redirects more than 10", {"status": 302, "Location": "/again"}),
            ("too large", {"Content_Length": 1 << 30}),
            ("download failed", {"Content_Length": 1000}),
        ]:
            self.server.answer = lambda request, how=how: request.reply(**how)
            with self.assertRaisesRegex(HoltError, cause) as caught:
                self.fetch(self.url.replace("//", "//me:hunter2@") + "?token=hunter2")
            self.assertNotIn("hunter2", str(caught.exception))
        self.assertFalse(self.cached.exists())

    def test_aliases(self):
        self.env["HOLON_CACHE_DIR"] = self.env.pop("HOLT_CACHE_DIR")
        self.assertEqual(self.json("agent", "list"), [])
        self.holt("agent", "install", self.pinned, "--name", "helper")
        self.holt("agent", "install", os.path.relpath(self.bundle(""), self.root), "-n", "dev")
        listed = [(it["name"], it["status"]) for it in self.json("agent", "list")]
        self.assertEqual(listed, [("dev", "local"), ("helper", "not downloaded")])
        self.run_holt("--agent", "helper")
        info = self.json("agent", "info", "helper")
        self.assertEqual(
            (info["status"], info["path"], info["version"]), ("cached", str(self.cached), "1.2")
        )
        (self.scratch / "agent.tar.gz").unlink()
        self.fails("agent bundle not found", "agent", "info", "dev")
        self.assertEqual(self.json("agent", "list")[0]["status"], "agent bundle not found")
        self.holt("agent", "remove", "dev")
        file = self.scratch / "cache/aliases/aliases.json"
        self.assertEqual(json.loads(file.read_text()), {"helper": self.pinned})
        self.assertIn(
            "did you mean 'helper'", self.fails("unknown alias", "agent", "remove", "helpr")
        )
        for name in ("default", "mock", "a/b", "a\\b", "", "é" * 51, "a\x1b"):
            self.fails("invalid alias", "agent", "install", self.url, "--name", name, status=2)
        file.write_text("[")
        self.fails("the list of aliases is damaged", "agent", "install", self.url, "-n", "a")
        self.assertEqual(file.read_text(), "[")


class TeamTest(RunTest):
    def test_bundles_and_mocks_write_and_review(self):
        writer = bundle_bytes(
            """grep -q 'the goal' /holon/input/spec.yaml; test $PWD = /holon/workspace
            if grep -q 'say more' /holon/input/prompts/user.md; then echo more >> a; else echo a > a; fi
            echo '# Write a' > /holon/output/summary.md"""
        )
        reviewer = bundle_bytes(
            """git add -A; grep -q more a || finding='{"severity":"major","message":"say more"}'
            echo "{\\"findings\\":[$finding]}" > /holon/output/summary.md"""
        )
        self.holt("agent", "install", self.saved("reviewer.tgz", reviewer), "--name", "critic")
        writes, reviews = {"workspace": {"mode": "rw"}}, {"bids": {"CodeCommit": "review"}}
        self.up(
            {
                "Coder": {"driver": "bundle", "bundle": "w.tgz", "bids": {"GoalDefined": "exclusive"}, **writes},
                "Critic": {"driver": "bundle", "bundle": "critic", **reviews},
                "Stamp": {"driver": "mock", "fixture": "f.json", **reviews},
            },
            {"w.tgz": writer, "f.json": self.fixture(operation("write_file", "b")).read_text()},
        )  # fmt: skip
        result = self.forage("the goal")
        self.assertEqual(self.show(result, "a"), "a\nmore")
        self.assertEqual(self.git("diff", "--name-only", self.base, result["branch"]), "a")


class InfoTest(RunTest):
    def test_it_knows_the_agents_of_holt_yml(self):
        bids = {"bids": {"*": "claim"}}
        packed = {"driver": "bundle", "bundle": str(self.bundle("true")), **bids}
        self.team({"Packed": packed, "Coder": {"driver": "codex", "program": "pinned", **bids}})
        self.assertEqual(self.json("agent", "info", "Packed")["title"], "stub")
        self.assertEqual(self.json("agent", "info", "Coder")["status"], "auto-install is off")
        self.assertIn("mean 'Coder'", self.fails("unknown agent", "agent", "info", "Codr"))
        self.project.write({"holt.yml": "agents: ["})
        self.assertIn("invalid holt.yml", self.holt("agent", "info", "default").stderr)
