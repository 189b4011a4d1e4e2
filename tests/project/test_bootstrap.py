"""scripts/bootstrap on made-up machines: a PATH that holds only the programs each test names."""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

BOOTSTRAP = Path(__file__).parents[2] / "scripts" / "bootstrap"
RECORD = 'echo "${0##*/} $*" >> "$HOME/calls"'
PYTHON = """case $* in
*ensurepip*) test -e "$HOME/calls" -o -z "$LACKS_VENV" ;;
*venv*) mkdir -p .venv/bin; echo '#!/bin/sh' > .venv/bin/pip; chmod +x .venv/bin/pip ;;
esac"""
NEEDS_PASSWORD = '[ "$1" != -n ] && "$@"'


class Bootstrap(unittest.TestCase):
    def calls(self, programs, uid=1000, status=0, **env):
        home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for folder in ("scripts", "bin"):
            (home / folder).mkdir()
        (home / "setup.cfg").touch()
        # It adds these to PATH, where this machine may have what the made-up one lacks.
        script = BOOTSTRAP.read_text().replace(":/usr/sbin:/sbin", "")
        (home / "scripts/bootstrap").write_text(script)
        for name in ("dirname", "env", "cmp", "cp", "cat", "mkdir", "chmod"):
            (home / "bin" / name).symlink_to(shutil.which(name))
        usual = {"id": f"echo {uid}", "uname": "echo Linux", "python3": PYTHON, "git": ""}
        for name, text in {**usual, **programs}.items():
            (home / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
            (home / "bin" / name).chmod(0o755)
        done = subprocess.run(
            ["/bin/sh", home / "scripts/bootstrap"],
            env={"PATH": f"{home}/bin", "HOME": str(home), **env},
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return (home / "calls").read_text() if not status else done.stderr

    def test_each_manager_is_asked_for_its_own_package_names(self):
        for manager, redis in (
            ("apt-get", "redis-server"),
            ("dnf", "redis"),
            ("brew", "redis"),
            ("micromamba", "redis-server"),
        ):
            with self.subTest(manager):
                calls = self.calls({manager: RECORD}, uid=0)
                self.assertRegex(calls, rf"(?s){manager} .* {redis}\n.* bubblewrap\n")

    def test_a_password_is_asked_for_only_if_there_is_no_other_way(self):
        machine = {"apt-get": RECORD, "sudo": NEEDS_PASSWORD}
        self.assertIn("apt-get install", self.calls(machine))
        for other in ("brew", "micromamba"):
            self.assertNotIn("apt-get", self.calls({**machine, other: RECORD}))

    def test_a_dead_apt_source_does_not_stop_it(self):
        calls = self.calls({"apt-get": f'{RECORD}; [ "$1" != update ]'}, uid=0)
        self.assertIn("redis-server", calls)

    def test_a_python_without_venv_is_mended_with_or_without_root(self):
        machine = {"redis-server": "", "bwrap": "", "apt-get": RECORD, "micromamba": RECORD}
        self.assertIn(" python3-venv\n", self.calls(machine, uid=0, LACKS_VENV="1"))
        self.assertIn("conda-forge python\n", self.calls(machine, LACKS_VENV="1"))

    def test_with_no_manager_it_names_what_is_missing(self):
        self.assertIn("missing: redis-server", self.calls({}, status=1))
