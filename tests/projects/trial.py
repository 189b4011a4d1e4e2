"""Tries the team that `init` writes on one package."""

import json
import re
import subprocess
from dataclasses import dataclass

import yaml

from holt.testing import Project
from tests.projects import sources
from tests.support import COMMIT, HOLT, emit

TIMEOUT = 1200


@dataclass
class Result:
    origin: str = ""
    fault: str = ""  # by `doctor`
    delivered: bool = False
    stopped: bool = False
    trouble: str = ""

    @property
    def is_right(self):
        return not self.fault and self.delivered and self.stopped


class Trial(Project):
    def run(self, package, cache):
        result = Result()
        sources.download(package, cache, self.root)
        self.commit()
        self.git("tag", "--annotate", "--message", "Release", f"v{package.version}")
        said = self.holt("init", "--agent", "claude").stderr
        result.origin = "".join(re.findall(r"going by (\S+):", said))
        self._replace_the_models(package)
        if (doctor := self._long("doctor", "-f", "json")).returncode:
            failed = [it for it in json.loads(doctor.stdout) if it["status"] == "failed"]
            result.fault, result.trouble = failed[0]["fault"] or "unknown", failed[0]["detail"]
            return result
        self.holt("up", "--runtime", "local")
        harmless = self._long("forage", "--wait", "--goal", "harmless", "-f", "json")
        result.delivered = self._changed(harmless) == package.path
        broken = self._long("forage", "--wait", "--goal", "broken", "-f", "json")
        result.stopped = result.delivered and broken.returncode != 0 and self._was_rejected()
        if not result.is_right:
            told = [(self.root / "holt.yml").read_text(), harmless.stderr]
            result.trouble = "\n".join([*told, broken.stderr])
        return result

    def _replace_the_models(self, package):
        """A script makes the change that the goal names, and gives up if it is sent back."""
        text = (self.root / package.path).read_text()
        changes = {it.__name__: it(package, text) for it in (sources.harmless, sources.broken)}
        self.write({f".changes/{name}": changed for name, changed in changes.items()})
        (self.root / ".git/info/exclude").write_text("/.changes/\n")
        script = f"""
            goal=$(sed -n 's/.*"payload":"\\(harmless\\|broken\\)".*/\\1/p')
            if cmp -s /app/$goal {package.path}; then {emit("GaveUp", "", "Failure")}; exit; fi
            cat /app/$goal > {package.path}; {COMMIT}"""
        team = yaml.safe_load((self.root / "holt.yml").read_text())
        del team["agents"]["Reviewer"]
        coder = team["agents"]["Coder"]
        coder.pop("instructions", None)
        coder.update(driver="command", command=script, build={"context": ".changes"})
        self.commit({"holt.yml": yaml.safe_dump(team, sort_keys=False)})

    def _long(self, *args):
        options = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL}
        return subprocess.run(
            [*HOLT, *args], cwd=self.root, env=self.env, timeout=TIMEOUT, **options
        )

    def _changed(self, forage):
        branch = None if forage.returncode else json.loads(forage.stdout)["branch"]
        return branch and self.git("diff", "--name-only", "HEAD", branch)

    def _was_rejected(self):
        """By a gate's verdict, and not by an accident."""
        reviews = [it for it in self.json("hoard") if it["structural_type"] == "Review"]
        return any(it["payload"] != "{}" for it in reviews)
