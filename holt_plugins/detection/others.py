"""Projects in languages whose own tool says how they are tested."""

import re

from holt_plugins.detection import pins, suites
from holt_plugins.detection.project import ProjectFiles, Recipe
from holt_plugins.detection.scripts import makefile

PLAIN_IMAGE = "buildpack-deps:bookworm"
# Before this, the `go` line named the language's version, and any later Go would build it.
_GO_IS_EXACT_FROM = (1, 21)


def go(project: ProjectFiles) -> Recipe | None:
    if not project.has("go.mod"):
        return None
    asked = re.findall(r"(?m)^(?:go |toolchain go)(\d+\.\d+)", project.text("go.mod"))
    asked.append(pins.shortened(pins.pinned(project, ("go", "golang"), ".go-version"), 2))
    version = max(asked, key=pins.numbers)
    downloads = project.has("go.sum") and not project.has("vendor/modules.txt")
    cache = "GOMODCACHE=$PWD/.gomodcache " if downloads else ""
    return Recipe(
        image=f"golang:{version if pins.numbers(version) >= _GO_IS_EXACT_FROM else 1}",
        test=f"{cache}go test ./...",
        tests=["*_test.go", "testdata/"],
        setup=[f"{cache}go mod download -modcacherw"] if downloads else [],
        programs=["go"],
        extensions=(".go",),
    )


def rust(project: ProjectFiles, *, in_image: bool) -> Recipe | None:
    if not project.has("Cargo.toml"):
        return None
    files = ("rust-toolchain.toml", "rust-toolchain")
    pin = "".join(it.text(file) for it in (project, project.repository) for file in files)
    version = re.search(r"""(?m)^(?:channel *= *['"])?(\d+\.\d+(\.\d+)?)""", pin)
    # The image's own toolchain may lack the pinned channel or components, and a gate is offline.
    rustup = "RUSTUP_HOME=$PWD/.rustup-home " if pin and in_image else ""
    cargo = f"{rustup}CARGO_HOME=$PWD/.cargo-home cargo"
    crates = [it.removesuffix("Cargo.toml") for it in project.named(r"([\w.-]+/)*Cargo\.toml")]
    tests = [f"/{it}tests/" for it in crates if not it or project.holds(f"{it}tests")]
    return Recipe(
        image=f"rust:{version[1] if version else 1}",
        test=f"{cargo} test --offline --workspace",
        tests=[it for it in tests if not it.startswith("/tests/") or it == "/tests/"],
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
    runner = "rails test" if not runner and project.has("bin/rails") else runner
    in_gemfile = re.search(r"""(?m)^ruby ['"](\d[\d.]*)""", project.text("Gemfile"))
    version = pins.pinned(project, ("ruby",), ".ruby-version") or (in_gemfile and in_gemfile[1])
    return Recipe(
        image=f"ruby:{version or 3}",
        test=f"{bundle} exec {runner}" if runner else "",
        tests=suites.patterns(project, ("*_spec.rb", "*_test.rb", "test_*.rb"), any_file=True),
        setup=[f"{bundle} install"],
        programs=["ruby", "bundle"],
        extensions=(".rb",),
    )


def java(project: ProjectFiles) -> Recipe | None:
    version = pins.shortened(pins.pinned(project, ("java",), ".java-version").removeprefix("1."), 1)
    if project.has("pom.xml"):
        tool, flags = "mvn", "--batch-mode"
        image = f"maven:3-eclipse-temurin-{version}" if version else "maven:3"
    elif project.has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"):
        tool, flags = "gradle", "--no-daemon"
        image = f"gradle:8-jdk{version}" if version else "gradle:8"
    else:
        return None
    has_wrapper = project.has(f"{tool}w")
    # Maven's image sets this to a folder, and the wrapper would pass it on as an argument.
    wrapper = "MAVEN_CONFIG= ./mvnw" if tool == "mvn" else "./gradlew"
    return Recipe(
        image=image,
        test=f"{wrapper if has_wrapper else tool} {flags} test",
        tests=["**/src/test/"],
        programs=["java"] if has_wrapper else ["java", tool],
        extensions=(".java", ".kt", ".scala", ".groovy"),
        test_needs_network=True,  # both tools fetch plugins only once a build asks for them
    )


def make(project: ProjectFiles) -> Recipe | None:
    if not (targets := makefile.test_targets(project)):
        return None
    names = ("test*.*", "*[-_.]test.*", "*[-_]tests.*", "*.bats", "check*.sh")
    return Recipe(
        image=PLAIN_IMAGE,
        test=f"make {targets[0]}",
        tests=suites.patterns(project, names, any_file=True) or ["/tests/"],
        programs=["make"],
        extensions=(".c", ".cc", ".cpp", ".sh"),
    )
