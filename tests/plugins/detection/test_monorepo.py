from holt_plugins.detection.monorepo import find_projects
from tests.plugins.detection.base import PYTEST, DetectionTest, package_json


def python(folder, name, *needs):
    manifest = f'[project]\nname = "{name}"\ndependencies = {list(needs)}'
    return {f"{folder}/pyproject.toml": manifest, f"{folder}/tests/test_a.py": PYTEST}


class Monorepo(DetectionTest):
    def projects(self, files):
        return {it.folder: it for it in find_projects(self.files(files), in_image=True)}

    def test_a_gate_applies_to_its_project_to_those_it_needs_and_to_what_is_shared(self):
        found = self.projects(
            {
                **python("services/api", "api", "Our_Core>=1"),
                **python("libs/core", "our-core"),
                **python("examples/demo", "demo"),
                "web/package.json": package_json(),
                "README.md": "",
            }
        )
        self.assertEqual(
            {folder: it.paths for folder, it in found.items() if folder},
            {
                "libs/core": ["/libs/core/", "/examples/"],
                "services/api": ["/services/api/", "/libs/core/", "/examples/"],
                "web": ["/web/", "/examples/"],
            },
        )
        self.assertNotIn("", found)
        self.assertIn("-e ./../../libs/core -e .", found["services/api"].recipe.setup[-1])

    def test_a_project_at_the_top_leaves_the_others_tests_to_them(self):
        top = self.projects({"test_a.py": PYTEST, **python("plugin", "plugin")})[""]
        self.assertEqual(top.paths, ["*", "!/plugin/"])
        self.assertTrue(top.recipe.test.endswith("--ignore=plugin"))

    def test_node_workspaces_are_installed_once_from_the_top(self):
        found = self.projects(
            {
                "package.json": package_json("npm test -ws", workspaces=["packages/*"]),
                "package-lock.json": "",
                "packages/a/package.json": package_json(name="a", dependencies={"b": "*"}),
                "packages/b/package.json": package_json(name="b", main="dist/b.js", scripts={"build": "tsc"}),
            }
        )  # fmt: skip
        self.assertEqual(list(found), ["packages/a", "packages/b"])
        recipe = found["packages/a"].recipe
        self.assertEqual((recipe.setup_folder, recipe.setup), ("", ["npm ci"]))
        self.assertEqual(recipe.test, "npm run build --prefix ../b && CI=true npm test")
        self.assertIn("/package-lock.json", found["packages/a"].paths)

    def test_a_tool_that_tests_all_its_modules_gets_one_gate(self):
        for top, module in (("Cargo.toml", "a/Cargo.toml"), ("pom.xml", "a/pom.xml")):
            self.assertEqual(list(self.projects({top: "[workspace]", module: ""})), [""])

    def test_a_makefile_that_only_calls_the_projects_gets_no_gate(self):
        files = {"Makefile": "test:\n\tmake -C a test\n", "a/go.mod": "", "b/go.mod": ""}
        self.assertEqual(list(self.projects(files)), ["a", "b"])

    def test_a_c_project_with_only_a_makefile_gets_a_gate_unless_it_is_part_of_another(self):
        native = {"native/Makefile": "test: ../api/a.h\n\t./t\n", "native/a.c": ""}
        found = self.projects({**native, **python("api", "api"), **python("web", "web")})
        self.assertEqual(found["native"].recipe.test, "make test")
        self.assertEqual(found["native"].paths, ["/native/", "/api/"])
        for top in ({"setup.py": "", "test_a.py": PYTEST}, {"Makefile": "test:\n\tmake -C native"}):
            self.assertEqual(list(self.projects({**native, **top})), [""])
