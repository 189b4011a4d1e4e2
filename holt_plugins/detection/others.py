"""Projects in languages whose own tool says how they are tested."""

import re

from holt_plugins.detection.project import ProjectFiles, Recipe

PLAIN_IMAGE = "buildpack-deps:bookworm"


def node(project: ProjectFiles) -> Recipe | None:
    if not project.has("package.json"):
        return None
    script = str(project.table("package.json", "scripts").get("test") or "")
    has_tests = script and "no test specified" not in script
    version = re.match(r"v?(\d+)", project.text(".nvmrc").strip())
    return Recipe(
        image=f"node:{version[1] if version else 22}",
        # Test runners would otherwise wait for files to change.
        test="CI=true npm test" if has_tests else "",
        setup=[_node_install(project)],
        programs=["node", "npm"],
        extensions=(".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".vue", ".svelte"),
    )


def _node_install(project: ProjectFiles) -> str:
    declared = str(project.table("package.json").get("packageManager"))
    if project.has("pnpm-lock.yaml"):
        pnpm = re.match(r"pnpm@[\d.]+", declared)
        return f"npx --yes {pnpm[0] if pnpm else 'pnpm'} install --frozen-lockfile"
    if "__metadata:" in project.text("yarn.lock"):
        return "YARN_NODE_LINKER=node-modules npx --yes corepack yarn install --immutable"
    if project.has("yarn.lock"):
        return "npx --yes yarn install --frozen-lockfile"
    if project.has("package-lock.json", "npm-shrinkwrap.json"):
        return "npm ci"
    return "npm install --no-package-lock"


def go(project: ProjectFiles) -> Recipe | None:
    if not project.has("go.mod"):
        return None
    version = re.search(r"^go (\d+\.\d+)", project.text("go.mod"), re.MULTILINE)
    downloads = project.has("go.sum") and not project.has("vendor/modules.txt")
    cache = "GOMODCACHE=$PWD/.gomodcache " if downloads else ""
    return Recipe(
        image=f"golang:{version[1] if version else 1}",
        test=f"{cache}go test ./...",
        setup=[f"{cache}go mod download -modcacherw"] if downloads else [],
        programs=["go"],
        extensions=(".go",),
    )


def rust(project: ProjectFiles) -> Recipe | None:
    if not project.has("Cargo.toml"):
        return None
    cargo = "CARGO_HOME=$PWD/.cargo-home cargo"
    return Recipe(
        image="rust:1",
        test=f"{cargo} test --offline --workspace",
        setup=[f"{cargo} fetch"],
        programs=["cargo"],
        extensions=(".rs",),
    )


def ruby(project: ProjectFiles) -> Recipe | None:
    if not project.has("Gemfile"):
        return None
    bundle = "BUNDLE_PATH=vendor/bundle bundle"
    runner = "rake test" if "test" in project.text("Rakefile").lower() else ""
    runner = "rspec" if project.count(("_spec.rb",)) else runner
    return Recipe(
        image="ruby:3",
        test=f"{bundle} exec {runner}" if runner else "",
        setup=[f"{bundle} install"],
        programs=["ruby", "bundle"],
        extensions=(".rb",),
    )


def java(project: ProjectFiles) -> Recipe | None:
    if project.has("pom.xml"):
        tool, image, flags = "mvn", "maven:3", "--batch-mode"
    elif project.has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"):
        tool, image, flags = "gradle", "gradle:8", "--no-daemon"
    else:
        return None
    has_wrapper = project.has(f"{tool}w")
    return Recipe(
        image=image,
        test=f"./{tool}w {flags} test" if has_wrapper else f"{tool} {flags} test",
        programs=["java"] if has_wrapper else ["java", tool],
        extensions=(".java", ".kt", ".scala", ".groovy"),
        test_needs_network=True,  # both tools fetch plugins only once a build asks for them
    )


def make(project: ProjectFiles) -> Recipe | None:
    for target in ("test", "check"):
        if re.search(rf"^{target}\s*:(?!=)", project.text("Makefile"), re.MULTILINE):
            sources = (".c", ".cc", ".cpp", ".sh")
            return Recipe(
                image=PLAIN_IMAGE, test=f"make {target}", programs=["make"], extensions=sources
            )
    return None
