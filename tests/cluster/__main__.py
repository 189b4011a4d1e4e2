"""`python -m tests.cluster [NAME ...]` runs these tests, or those whose classes have such a name.

It starts a cluster of its own, unless CLUSTER=existing asks for the one that KUBECONFIG names.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.cluster.cluster import ROOT, started

# The longest first.
TOGETHER = (
    *("workflows.Workflows", "refusals.Refusals", "jobs.Pods", "contract.Kubernetes"),
    *("contract.DockerOverSsh", "contract.DockerOverTls", "jobs.RemoteDocker"),
    *("contract.RootlessPodman", "contract.Podman", "jobs.Podman"),
)
ALONE = ("workflows.LostMachines",)


def passes(name):
    argv = [sys.executable, "-m", "unittest", f"tests.cluster.{name}"]
    done = subprocess.run(
        argv, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    summary = " ".join(filter(None, done.stdout.splitlines()[-3:]))
    print(f"{name}: {done.stdout if done.returncode else summary}", flush=True)
    return not done.returncode


def run_all(words):
    def chosen(names):
        return [
            it for it in names if not words or any(word.lower() in it.lower() for word in words)
        ]

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(passes, chosen(TOGETHER)))
    results += map(passes, chosen(ALONE))
    return 0 if results and all(results) else 1


if os.environ.get("CLUSTER") == "existing":
    os.environ.pop("CLUSTER_DIR", None)
    sys.exit(run_all(sys.argv[1:]))
with started():
    sys.exit(run_all(sys.argv[1:]))
