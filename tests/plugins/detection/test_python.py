import os
from unittest import mock

from tests.plugins.detection.base import PACKAGE, PYTEST, DetectionTest

TOX = """
[tox]
envlist = lint, py3{10-12}-django{main,52}
[base]
deps = -r{toxinidir}/needs.txt
[testenv]
deps =
    {[base]deps}
    django52: Django>=5.2  # the stable one
    djangomain: https://example.invalid/main.tar.gz
    !django52: never
extras = fast
setenv =
    DJANGO_SETTINGS_MODULE = tests.settings
    COVERAGE_FILE = x
    CACHE = {envtmpdir}
commands_pre = python generate.py
commands = coverage run -m pytest --cov tests -n auto -m "not slow" {posargs:tests/unit}
[testenv:lint]
commands = flake8
"""
NOX = """
NEEDS = ["-r", "needs.txt"]
def lint(session):
    session.install("ruff")
def tests(session):
    session.install(*NEEDS, ".[fast]", f"django=={session.version}")
    session.run("pytest", "--doctest-modules", *session.posargs, env={"TZ": "UTC"})
"""
WORKFLOW = """
jobs:
  docs:
    steps: [{run: pip install sphinx && pytest docs}]
  test:
    services: {postgres: {image: postgres}}
    env: {TOKEN_OF_CI: "${{ secrets.X }}", TZ: UTC}
    steps:
      - run: |
          python -m pip install --upgrade pip
          pip install -r needs.txt "django==${{ matrix.django }}"
      - {if: runner.os == 'Windows', run: pip install pywin32}
      - run: make cover
"""
BASE = {
    "pyproject.toml": PACKAGE + "[project.optional-dependencies]\nfast = []\n",
    "needs.txt": "",
    "tests/unit/test_a.py": PYTEST,
}


class Lookalikes(DetectionTest):
    def test_a_module_that_is_only_named_like_tests_is_not_part_of_the_suite(self):
        files = {"tests/test_a.py": PYTEST, "x/tests.py": "def test_odd(n):\n    return n % 2\n"}
        self.assertEqual(self.recipe(files).tests, ["/tests/"])
        files["x/tests.py"] = "def test_odd():\n    assert 1 % 2\n"
        self.assertEqual(self.recipe(files).tests, ["/tests/", "tests.py"])

    def test_a_default_for_posargs_is_no_condition_of_toxs(self):
        tox = '[testenv]\ncommands = python -m pytest {posargs: "{toxinidir}/tests"}'
        recipe = self.recipe({"tests/test_a.py": PYTEST, "tox.ini": tox})
        self.assertEqual(recipe.test, ".venv/bin/python -m pytest tests")


class Scripts(DetectionTest):
    def assert_reads(self, files, test, install):
        recipe = self.recipe({**BASE, **files})
        self.assertEqual(recipe.test, test.replace("PY", ".venv/bin/python"))
        self.assertEqual(recipe.setup[-1], f".venv/bin/pip install {install}")
        return recipe

    def test_tox(self):
        self.assert_reads(
            {"tox.ini": TOX},
            "python generate.py && DJANGO_SETTINGS_MODULE=tests.settings PY -m pytest -m 'not slow' tests/unit",
            "-r needs.txt 'Django>=5.2' -e '.[fast]' pytest",
        )

    def test_tox_in_toml(self):
        toml = '[env_run_base]\ndeps = ["mock"]\ncommands = [["pytest", {replace = "posargs", default = ["tests"]}]]'
        self.assert_reads({"tox.toml": toml}, "PY -m pytest tests", "mock -e . pytest")

    def test_nox(self):
        self.assert_reads(
            {"noxfile.py": NOX},
            "TZ=UTC PY -m pytest --doctest-modules",
            "-r needs.txt -e '.[fast]' pytest",
        )

    def test_hatch(self):
        toml = '[envs.default]\ndependencies = ["trio"]\nscripts.test = "pytest {args:tests}"'
        self.assert_reads({"hatch.toml": toml}, "PY -m pytest tests", "trio -e . pytest")

    def test_a_workflow_that_calls_make(self):
        makefile = (
            "PYTHON ?= python3\ncover:\n\t@$(PYTHON) -m unittest discover -s tests/unit > log\n"
        )
        recipe = self.assert_reads(
            {".github/workflows/ci.yml": WORKFLOW, "Makefile": makefile},
            "TZ=UTC PY -m unittest discover -s tests/unit",
            "-r needs.txt -e .",
        )
        self.assertIn("starts postgres", recipe.notes[0])

    def test_a_django_library(self):
        library = {"tests/unit/test_a.py": "import django", "tests/settings.py": ""}
        self.assert_reads(library, "PY -m django test --settings=tests.settings", "-e .")
        self.assert_reads({**library, "runtests.py": ""}, "PY runtests.py", "-e .")

    def test_a_script_with_no_tests_to_run_makes_no_gate(self):
        tox = "[testenv]\ncommands = python -m unittest"
        self.assertEqual(self.recipe({"a.py": "", "tox.ini": tox}).test, "")

    def test_what_a_script_says_stays_one_word_in_the_shell(self):
        tox = "[testenv]\nsetenv = A = b; c\ncommands = pytest -k 'x; y' '`z`'"
        self.assert_reads({"tox.ini": tox}, "A='b; c' PY -m pytest -k 'x; y'", "-e . pytest")


class Installing(DetectionTest):
    def setup(self, settings, **files):
        files = {name.replace("_", "."): text for name, text in files.items()}
        return self.recipe({"test_a.py": PYTEST, "pyproject.toml": PACKAGE + settings, **files})

    def test_the_group_that_holds_the_runner_whatever_its_name(self):
        groups = '[dependency-groups]\ndev = ["ruff"]\nqa = ["pytest>=8"]'
        self.assertIn("--group qa", self.setup(groups, uv_lock='"pytest"').setup[-1])
        optional = "[tool.poetry.group.ci]\noptional = true\ndependencies.pytest = '*'"
        self.assertIn("poetry install --with ci", self.setup(optional).setup[-1])

    def test_plugins_that_the_settings_need_but_nothing_lists(self):
        recipe = self.setup('[tool.pytest.ini_options]\naddopts = "--cov x"')
        self.assertIn("pytest-cov", recipe.setup[-1])

    def test_an_application_gets_its_dependencies_and_is_not_built(self):
        files = {"app/a.py": "", "worker/b.py": ""}
        recipe = self.recipe({"test_a.py": PYTEST, "pyproject.toml": PACKAGE + 'dependencies = ["six>1"]', **files})  # fmt: skip
        self.assertEqual(recipe.setup[-1], ".venv/bin/pip install 'six>1' pytest")

    def test_only_what_builds_from_the_sources_is_built_again(self):
        backend = '[build-system]\nbuild-backend = "{}"\n'.format
        for settings in ("", backend("flit_core.buildapi"), backend("hatchling.build")):
            self.assertEqual(self.setup(settings).rebuild, [])
        hook = backend("hatchling.build") + "[tool.hatch.build.hooks.custom]"
        for settings in (hook, backend("maturin"), backend("unheard_of")):
            self.assertIsNone(self.setup(settings).rebuild)
        self.assertIn("--reinstall-package x", self.setup(hook, uv_lock='"pytest"').setup[-1])
        removal, install = self.setup("", setup_py="setup(ext_modules=[])").rebuild
        self.assertIn("*.so", removal)
        self.assertIn("--no-index", install)

    def test_the_image_has_a_python_that_the_project_allows(self):
        for limit, image in {">=3.8": "3.12", ">=3.13": "3.13", ">=3.9,<3.12": "3.11", "?": "3.12"}.items():  # fmt: skip
            self.assertEqual(self.setup(f'requires-python = "{limit}"').image, f"python:{image}")

    def test_on_the_host_it_looks_for_such_a_python(self):
        programs = self.files({"python3": "#!/bin/sh\necho Python 3.11.2", "python3.14": "#!/bin/sh\necho Python 3.14.0"})  # fmt: skip
        for name in programs.paths:
            (programs.root / name).chmod(0o755)
        self.enterContext(mock.patch.dict(os.environ, PATH=str(programs.root)))
        for limit, step in {">=3.9": "python3 -m", ">=3.13": "python3.14 -m", "==3.13.*": "--python 3.13"}.items():  # fmt: skip
            files = {
                "test_a.py": PYTEST,
                "pyproject.toml": PACKAGE + f'requires-python = "{limit}"',
            }
            self.assertIn(step, self.recipe(files, in_image=False).setup[-2])

    def test_tests_names_the_suite_but_not_a_shipped_testing_package(self):
        files = ["tests/data/x", "app/test/test_a.py", "app/testing/tools.py", "app/b_test.py"]
        recipe = self.recipe(dict.fromkeys(files, ""))
        self.assertEqual(recipe.tests, ["/app/test/", "/tests/", "*_test.py"])
