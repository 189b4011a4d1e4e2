import json
import os
import tempfile
import unittest
from pathlib import Path

from holt.config.loader import load_config
from holt_plugins.detection import detect
from holt_plugins.detection.project import ProjectFiles
from tests.plugins.drivers.models import Run, Verdict, use_models
from tests.support import HoltTest

UNITTEST = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): pass\n"
PYTEST = "def test_it(): pass\n"
NODE = json.dumps({"scripts": {"test": "node --test"}})


class Detection(unittest.TestCase):
    def test_each_kind_of_project(self):
        package = '[project]\nname = "x"\n'
        cases = [
            ({"test_a.py": UNITTEST}, "python3 -m unittest", ""),
            ({"tests/test_a.py": UNITTEST}, "python3 -m unittest discover -s tests", ""),
            ({"a/test_a.py": UNITTEST, "b/test_b.py": UNITTEST}, "python -m pytest", "pip install pytest"),
            ({"test_a.py": PYTEST, "requirements.txt": "", "requirements/dev.txt": ""}, "pytest", "-r requirements.txt -r requirements/dev.txt pytest"),
            ({"test_a.py": PYTEST, "pyproject.toml": package + "[project.optional-dependencies]\ndev = []\ntest = []"}, "pytest", "-e '.[test]' pytest"),
            ({"test_a.py": PYTEST, "pyproject.toml": package + "[dependency-groups]\ndev = []"}, "pytest", "-e . --group dev pytest"),
            ({"test_a.py": UNITTEST, "setup.cfg": "[metadata]\nname = x\n[options.extras_require]\ntesting =\n  mock"}, ".venv/bin/python -m unittest", "-e '.[testing]'"),
            ({"test_a.py": PYTEST, "setup.py": "setup(extras_require={'tests': []})"}, "pytest", "-e '.[tests]' pytest"),
            ({"test_a.py": PYTEST, "pyproject.toml": package, "uv.lock": 'name = "pytest"'}, "pytest", "uv sync --frozen --python python3"),
            ({"test_a.py": PYTEST, "poetry.lock": ""}, "pytest", "poetry install"),
            ({"manage.py": "import django", "app/tests.py": "", "requirements.txt": ""}, "manage.py test", "-r requirements.txt"),
            ({"package.json": NODE, "package-lock.json": ""}, "npm test", "npm ci"),
            ({"package.json": NODE.encode("utf-16"), "yarn.lock": ""}, "npm test", "yarn install --frozen-lockfile"),
            ({"package.json": NODE, "pnpm-lock.yaml": ""}, "npm test", "pnpm install --frozen-lockfile"),
            ({"package.json": NODE, "a.ts": "", "b.ts": "", "tools/test_a.py": PYTEST}, "npm test", "--no-package-lock"),
            ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, "", "--no-package-lock"),
            ({"package.json": "[", "pyproject.toml": "[", "Makefile": "test: all\n"}, "make test", ""),
            ({"go.mod": "go 1.23", "go.sum": ""}, "go test ./...", "go mod download -modcacherw"),
            ({"Cargo.toml": ""}, "cargo test --offline --workspace", "cargo fetch"),
            ({"Gemfile": "", "spec/a_spec.rb": ""}, "bundle exec rspec", "bundle install"),
            ({"build.gradle.kts": "", "gradlew": ""}, "./gradlew --no-daemon test", ""),
            ({"README": ""}, "", ""),
        ]  # fmt: skip
        for files, test, setup in cases:
            with self.subTest(files), tempfile.TemporaryDirectory() as root:
                for name, content in files.items():
                    Path(root, name).parent.mkdir(exist_ok=True)
                    Path(root, name).write_bytes(
                        content if isinstance(content, bytes) else content.encode()
                    )
                recipe = detect(ProjectFiles(Path(root), files))
                for found, ending in ((recipe.test, test), ("\n".join(recipe.setup), setup)):
                    self.assertEqual(found[-len(ending) :], ending)


class InitAgent(HoltTest):
    def setUp(self):
        super().setUp()
        self.model = use_models(self)

    def init(self, *flags):
        self.stderr = self.holt("init", "--force", "--agent", "codex", *flags).stderr
        with self.project.entered():
            return load_config(self.root, self.fail)

    def put_on_path(self, path, text):
        self.project.write({f"../{path}": text})
        self.env["PATH"] = f"{(self.scratch / path).parent}{os.pathsep}{self.env['PATH']}"

    def test_the_team_is_a_coder_the_tests_and_a_reviewer(self):
        self.project.write({"Cargo.toml": ""})
        config = self.init()
        team = [(it.name, it.driver, it.sandbox, it.writable) for it in config.agents.values()]
        self.assertEqual(
            team,
            [("Coder", "codex", "bwrap", True), ("Tests", "check", "bwrap", False), ("Reviewer", "codex", "bwrap", False)],
        )  # fmt: skip
        self.assertEqual(config.setup[-1], "CARGO_HOME=$PWD/.cargo-home cargo fetch")
        self.assertIn(
            config.agents["Tests"].command[-1], config.agents["Coder"].options["instructions"]
        )
        self.assertNotIn("export", self.stderr)

    def test_a_python_coder_that_runs_the_tests_leaves_no_bytecode_in_the_result(self):
        self.model.script(Run("python3 -m unittest && touch passed"), "Done")
        self.model.script(Verdict("Fine."), when="# Your verdict")
        self.project.commit({"test_a.py": UNITTEST})
        self.holt("init", "--agent", "claude")
        self.holt("up")
        self.assertEqual(self.git("diff", "--name-only", "HEAD", self.forage()["branch"]), "passed")

    def test_with_no_tests_and_no_key_it_says_what_is_missing(self):
        del self.env["OPENAI_API_KEY"]
        self.assertEqual(list(self.init().agents), ["Coder", "Reviewer"])
        self.assertRegex(self.stderr, r"(?s)no tests were found.*export .*OPENAI_API_KEY")
        self.assertIn("OPENAI_API_KEY: API key", self.fails("no key for Codex", "up"))

    def test_without_bubblewrap_it_takes_docker_and_never_none_unasked(self):
        self.project.write({"package.json": NODE, ".nvmrc": "v20.1.0\r\n"})
        self.put_on_path("bin/bwrap", "#!/bin/sh\necho 'no user namespaces' >&2; exit 1")
        for flags, place in (
            ((), ("docker", "node:20")),
            (("--image", "mine:1"), ("docker", "mine:1")),
            (("--sandbox", "none"), ("none", "")),
        ):
            self.assertEqual(
                {(it.sandbox, it.image) for it in self.init(*flags).agents.values()}, {place}
            )

    def test_it_mounts_the_toolchain_but_not_an_activated_virtualenv(self):
        self.project.write({"test_a.py": PYTEST, "../venv/pyvenv.cfg": ""})
        self.put_on_path("home/.pyenv/shims/python3", "#!/bin/sh\n")
        self.put_on_path("venv/bin/python3", "#!/bin/sh\n")
        config = self.init()
        self.assertEqual(config.mounts, ["~/.pyenv"])
        self.assertEqual(config.setup[-1], "python3 -m venv .venv\n.venv/bin/pip install pytest")

    def test_it_names_no_mount_that_is_inside_another(self):
        self.project.write({"go.mod": "module a\n", "a_test.go": "", "../tools/go/bin/go": ""})
        self.put_on_path("tools/bin/go", f"#!{self.scratch}/tools/go/bin/go\n")
        self.assertEqual(self.init().mounts, [f"{self.scratch}/tools"])

    def test_it_never_mounts_cargos_credentials(self):
        self.project.write(
            {"Cargo.toml": "", "../home/.cargo/bin/rustup": "", "../home/.rustup/x": ""}
        )
        self.put_on_path("home/.cargo/bin/cargo", "#!/bin/sh\n")
        self.assertEqual(self.init().mounts, ["~/.cargo/bin", "~/.rustup"])

    def test_flags_that_do_not_go_together(self):
        self.fails("--sandbox and --image need --agent", "init", "--image", "x", status=2)
        self.fails(
            "--image cannot go", "init", "--agent=claude", "--image=x", "--sandbox=none", status=2
        )
