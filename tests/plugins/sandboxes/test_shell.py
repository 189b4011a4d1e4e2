"""A suite that passes in the user's terminal passes in a gate."""

import os
import socket
import subprocess
from pathlib import Path

from tests.engine import BASE, BUSYBOX, needs_docker
from tests.jobs.base import JobTest
from tests.support import HOLT, check, writer

FILES = {"suite.py": Path(__file__).with_name("shell_suite.py").read_text()}


class AsInATerminal:
    KEYS = {}

    def setUp(self):
        super().setUp()
        self.env["TZ"] = "Asia/Tokyo"
        self.git("config", "init.defaultBranch", "trunk")
        self.addCleanup(os.umask, os.umask(0o022))

    def test_in_an_instance_that_was_started_in_the_background(self):
        gate = check("python3 suite.py", **self.KEYS)
        self.team({"Coder": writer("touch f"), "Tests": gate}, FILES)
        up = ["sh", "-c", 'nohup "$@" & wait $!', "sh", *HOLT, "up", "--runtime", "local"]
        subprocess.run(up, cwd=self.root, env=self.env, check=True, capture_output=True)
        self.holt("forage", "--wait", "--goal", "a goal", status=None)
        self.assertRegex(self.holt("logs", "Tests").stdout, r"Ran 10 tests.*\s+OK\n")

    def test_it_shows_nothing_of_the_hosts_own(self):
        files = "/etc/hostname /etc/passwd /etc/machine-id /etc/mailname"
        self.approve(check(f"uname -n; cat {files} 2>&1 || :", **self.KEYS))
        shown = self.log.read_text().split()
        machine = Path("/etc/machine-id")
        own = {socket.gethostname(), *(machine.read_text().split() if machine.exists() else ())}
        self.assertEqual(own.intersection(shown) - {"localhost"}, set())


class Bubblewrap(AsInATerminal, JobTest):
    def test_the_version_that_the_shell_chose_goes_with_its_manager(self):
        (manager := self.scratch / ".pyenv").mkdir()
        self.env |= {"PYENV_VERSION": "3.13", "RBENV_VERSION": "3.3"}
        self.approve(check('test "$PYENV_VERSION$RBENV_VERSION" = 3.13'), mounts=[str(manager)])

    def test_the_users_locale_holds_but_for_messages(self):
        self.env |= {"LC_ALL": "", "LANG": "de_DE.UTF-8", "LC_TIME": "en_GB.utf8", "LANGUAGE": "de"}
        self.approve(
            check('test "$LANG $LC_TIME $LC_MESSAGES$LANGUAGE" = "de_DE.UTF-8 en_GB.utf8 C"')
        )
        self.env["LC_ALL"] = "POSIX"
        self.approve(check('test "$LANG$LC_TIME" = C.UTF-8'))


@needs_docker
class Docker(AsInATerminal, JobTest):
    KEYS = {"image": BASE}

    def test_names_hold_with_any_network_and_keep_the_images_accounts(self):
        names = 'test "$(whoami)" = agent; getent hosts "$(uname -n)"; id redis'
        for network in ("full", ["example.invalid"]):
            self.approve(check(names, image=BASE, network=network))
        self.approve(check('test "$(whoami)" = agent; id root', image=BUSYBOX))
