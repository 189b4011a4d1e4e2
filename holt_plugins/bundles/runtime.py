"""The programs that a bundle needs: finding which are missing, and adding them to an image."""

from holt.api import HoltError, Workbench
from holt.containers import images
from holt.containers.engine import Engine
from holt.settings import setting
from holt_plugins.bundles.archive import Bundle

_REPOSITORY = "holt-bundle"
_PROBE_TIMEOUT = 60
_PACKAGES = {"node": "nodejs", "git": "git"}
_PROBE = """
for name; do command -v "$name" >/dev/null || echo "$name"; done
for loader in /lib/ld-musl-*; do [ ! -e "$loader" ] || echo musl; done
"""
_INSTALL = b"""#!/bin/sh -e
has() { command -v "$1" >/dev/null; }
if has apt-get; then
  apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$@"
elif has apk; then apk add --no-cache "$@"
elif has dnf; then dnf install -y "$@"
elif has microdnf; then microdnf install -y "$@"
elif has yum; then yum install -y "$@"
else echo "the image has no apt-get, apk, dnf or yum to install $* with"; exit 1
fi
"""


def image_for(bundle: Bundle, bench: Workbench) -> str:
    """The image to run it in, or '' if the sandbox has all that it needs already."""
    if not bundle.programs:
        return ""
    probe = ["sh", "-c", _PROBE, "sh", *bundle.programs]
    done = bench.execute(probe, on_line=lambda _: None, timeout=_PROBE_TIMEOUT)
    found = done.stdout.decode(errors="replace").split()
    if not (missing := [name for name in bundle.programs if name in found]):
        return ""
    # An image that is built here would not reach a cluster's node.
    if not (bench.capabilities.needs_image and "image" in done.details) or "node" in done.details:
        raise HoltError(
            f"the bundle needs {' and '.join(missing)}",
            f"The {bench.agent.sandbox} sandbox does not have that on its PATH.",
            "Install it, list its folder under `mounts` in holt.yml, or run in an image.",
        )
    return _compose(bundle, bench, done.details["image"], missing, is_musl="musl" in found)


def _compose(
    bundle: Bundle, bench: Workbench, base_name: str, missing: list[str], *, is_musl: bool
) -> str:
    engine, steps = Engine(), ["USER root"]
    if "node" in missing and (node := _node_image(engine, bundle, bench, is_musl=is_musl)):
        missing.remove("node")
        steps.append(f"COPY --from={node.id} /usr/local/bin/node /usr/local/bin/node")
        if is_musl:
            steps.append(f"COPY --from={node.id} /usr/lib/libstdc++* /usr/lib/libgcc_s* /usr/lib/")
    if missing:
        packages = " ".join(_PACKAGES[name] for name in missing)
        steps += ["COPY install /tmp/holt-install", f"RUN /tmp/holt-install {packages}"]
    steps.append("RUN " + " && ".join(f"{name} --version" for name in bundle.programs))
    base, files = images.obtain(engine, base_name, bench.progress), {"install": _INSTALL}
    try:
        image = images.compose(
            engine, _REPOSITORY, base, files, steps, bench.progress, network=True
        )
    except HoltError as error:
        raise HoltError(
            f"cannot add what the bundle needs to {base_name}",
            error.explanation,
            f"Use an image that has {' and '.join(bundle.programs)}.",
        ) from error
    return image.name


def _node_image(
    engine: Engine, bundle: Bundle, bench: Workbench, *, is_musl: bool
) -> images.Image | None:
    """Where to copy Node from: a distribution's own package is often years behind."""
    official = f"node:{bundle.node_major}-{'alpine' if is_musl else 'slim'}"
    try:
        return images.obtain(
            engine, setting("NODE_IMAGE", bench.environ) or official, bench.progress
        )
    except HoltError as error:
        bench.progress(
            f"Warning: {error.title}; using the distribution's Node, of whatever version"
        )
        return None
