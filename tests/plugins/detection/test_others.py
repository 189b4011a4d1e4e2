import json
import random

from holt_plugins.detection.monorepo import find_projects
from tests.plugins.detection.base import PYTEST, DetectionTest, package_json


class Languages(DetectionTest):
    def test_version_pins_choose_the_image(self):
        cases = {
            "golang:1": {"go.mod": "go 1.12"},
            "golang:1.24": {"go.mod": "go 1.22\ntoolchain go1.24.1"},
            "rust:1.80.1": {"Cargo.toml": "", "rust-toolchain.toml": '[toolchain]\nchannel = "1.80.1"'},
            "ruby:3.1.4": {"Gemfile": "", ".ruby-version": "ruby-3.1.4\n"},
            "node:18": {"package.json": "{}", ".tool-versions": "ruby 3\nnodejs 18.1.0"},
            "node:24": {"package.json": package_json(engines={"node": ">=24.1"})},
            "maven:3-eclipse-temurin-17": {"pom.xml": "", ".java-version": "17.0"},
        }  # fmt: skip
        for image, files in cases.items():
            self.assertEqual(self.recipe(files).image, image)

    def test_a_pinned_rust_is_fetched_into_the_checkout_only_in_an_image(self):
        files = {"Cargo.toml": "", "rust-toolchain": "nightly"}
        self.assertIn("RUSTUP_HOME=", self.recipe(files).test)
        self.assertNotIn("RUSTUP_HOME=", self.recipe(files, in_image=False).test)

    def test_mavens_wrapper_does_not_get_the_images_variable(self):
        self.assertIn("MAVEN_CONFIG= ./mvnw", self.recipe({"pom.xml": "", "mvnw": ""}).test)

    def test_pnpm_is_there_for_the_test_script_too(self):
        recipe = self.recipe({"package.json": package_json(packageManager="pnpm@9.1.0+sha")})
        self.assertEqual(recipe.setup[0], 'npm install --global --prefix "$PWD/.node-tools" pnpm@9.1.0')  # fmt: skip
        self.assertIn('PATH="$PWD/.node-tools/bin:', recipe.test)

    def test_what_node_builds_on_installing_is_built_again(self):
        for scripts, rebuild in (
            ({"prepare": "husky install"}, []),
            ({"prepare": "tsc"}, ["npm run prepare"]),
            ({"prepare": "husky && tsc"}, ["npm run prepare"]),
            ({"postinstall": "node fetch.js"}, None),
        ):
            self.assertEqual(self.recipe({"package.json": package_json(scripts=scripts)}).rebuild, rebuild)  # fmt: skip

    def test_node_builds_first_only_if_the_tests_load_what_it_builds(self):
        manifest = package_json(scripts={"build": "tsc"})
        for loaded, test in {"dist": "npm run build && CI=true npm test", "src": "CI=true npm test"}.items():  # fmt: skip
            files = {"package.json": manifest, "test/a.js": f"require('../{loaded}/a')"}
            self.assertEqual(self.recipe(files).test, test)


class OddFiles(DetectionTest):
    KEYS = (  # noqa: SIM905
        "scripts test build workspaces packages main engines node name dependencies jobs steps run env "
        "services defaults working-directory script variables before_script"
    ).split()  # fmt: skip
    SETTINGS = (  # noqa: SIM905
        "project.name project.dependencies project.optional-dependencies.test project.requires-python "
        "dependency-groups.test build-system.requires build-system.build-backend tool.poetry.group "
        "tool.tox.env_run_base.commands tool.tox.env_run_base.set_env tool.tox.legacy_tox_ini "
        "tool.hatch.envs.test.scripts tool.hatch.build.hooks tool.pdm.scripts.test tool.uv.package"
    ).split()  # fmt: skip
    WORDS = ("pytest", "cd", "make", "env", "pip install -r", "'", "", "{[a]b}", "uv", "npm", "A=1")

    def test_no_value_of_the_wrong_kind_stops_it(self):
        chance = random.Random(1)

        def value(depth):
            kind = chance.randrange(4) if depth else 0
            if kind == 0:
                return chance.choice([*self.WORDS, 1, True])
            if kind == 1:
                return [value(depth - 1) for _ in range(2)]
            return {key: value(depth - 1) for key in chance.sample(self.KEYS, 4)}

        for _ in range(100):
            steps = {"jobs": {"a": {"steps": [{"run": value(1)}, value(2)]}, "b": value(2)}}
            toml = (
                f"{key} = {json.dumps(value(2), separators=(',', '='))}" for key in self.SETTINGS
            )
            lines = (
                f"{key} = {chance.choice(self.WORDS)}" for key in ("commands", "deps", "setenv")
            )
            files = {
                "package.json": json.dumps(value(3)),
                "a/package.json": json.dumps(value(3)),
                "pyproject.toml": "\n".join(toml),
                "tox.ini": "\n".join(["[testenv]", *lines]),
                ".github/workflows/a.yml": json.dumps(steps),
                ".gitlab-ci.yml": json.dumps(value(3)),
                "test_a.py": PYTEST,
            }
            self.assertTrue(find_projects(self.files(files), in_image=True)[0].recipe.test, files)
