"""Runs `holt run` with bundles written as shell scripts, and with fixtures."""

import hashlib
import io
import json
import subprocess
import tarfile

from tests.plugins.drivers.models import use_models
from tests.support import HoltTest


def member(name, kind=tarfile.REGTYPE, data=b"", **fields):
    info = tarfile.TarInfo(name)
    info.type, info.size, info.mode = kind, len(data), 0o755
    for key, value in fields.items():
        setattr(info, key, value)
    return info, data


def archive(*members):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as tar:
        for info, content in members:
            tar.addfile(info, io.BytesIO(content))
    return data.getvalue()


def bundle_bytes(script, *more, **manifest):
    """Like most shell bundles, it declares a Node that it never starts."""
    fields = {"bundleVersion": "1", "name": "stub", "version": "1.2", "runtime": {"type": "node"}}
    launcher = script if script.startswith("#!") else f"#!/bin/sh -e\n{script}\n"
    return archive(
        member("./manifest.json", data=json.dumps(fields | manifest).encode()),
        member("./bin/agent", data=launcher.encode()),
        *more,
    )


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def contents(folder):
    """Every path under a folder, with what it holds."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def operation(kind, path, content=None):
    return {"type": kind, "path": path, "content": content}


class RunTest(HoltTest):
    """The project has one commit, and there is no model key until a test sets one."""

    def setUp(self):
        super().setUp()
        self.model = use_models(self)
        del self.env["ANTHROPIC_API_KEY"], self.env["OPENAI_API_KEY"]
        self.head = self.project.commit({"README": "hello\n"})
        self.out = self.root / "holt-output"

    def saved(self, name, data):
        (path := self.scratch / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    def bundle(self, script, *more, **manifest):
        return self.saved("agent.tar.gz", bundle_bytes(script, *more, **manifest))

    def fixture(self, *operations, name="fixture.json", success=True, **outcome):
        fields = {"operations": operations, "outcome": {"success": success, **outcome}}
        return self.saved(name, json.dumps({"version": "v1", **fields}))

    def run_holt(self, *flags, status=0, **options):
        """Return the manifest. What holt printed is in `self.stderr`."""
        goal = () if {"--spec", "-s", "--goal", "-g"} & set(flags) else ("--goal", "do it")
        done = self.holt("run", *goal, *flags, "-f", "json", status=status, **options)
        self.stderr, self.fields = done.stderr, json.loads(done.stdout)
        self.out = type(self.out)(self.fields["out"])
        return self.manifest()

    def run_script(self, script, *flags, **options):
        return self.run_holt("--agent", self.bundle(script), *flags, **options)

    def manifest(self):
        return json.loads(self.output("manifest.json"))

    def output(self, name):
        return (self.out / name).read_text()

    def apply_as_advised(self, cwd=None):
        command = self.stderr.splitlines()[-1]
        done = subprocess.run(
            command, shell=True, capture_output=True, cwd=cwd or self.root, env=self.env
        )
        self.assertEqual(done.returncode, 0, done.stderr)
