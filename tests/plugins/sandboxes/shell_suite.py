"""What test suites lean on. test_shell.py runs it as a gate, inside each sandbox."""

import getpass
import grp
import locale
import mmap
import multiprocessing
import os
import pty
import pwd
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path


def shell(script, **options):
    return subprocess.check_output(["sh", "-ec", script], text=True, **options).strip()


class Shell(unittest.TestCase):
    def test_the_user_has_one_name_and_a_home(self):
        entry = pwd.getpwuid(os.getuid())
        names = {os.environ["USER"], os.environ["LOGNAME"], getpass.getuser(), shell("whoami")}
        self.assertEqual(names, {entry.pw_name})
        self.assertEqual(entry.pw_dir, os.environ["HOME"])
        self.assertEqual(shell("id -gn"), grp.getgrgid(os.getgid()).gr_name)
        self.assertEqual(shell('"$SHELL" -c "echo hi"'), "hi")
        shell("mkdir -p ~/.cache/x ~/.config/x")

    def test_other_owners_have_names(self):
        self.assertEqual(pwd.getpwnam("root").pw_uid, 0)
        self.assertTrue(pwd.getpwnam("nobody") and grp.getgrgid(0))
        self.assertTrue(Path("/usr/bin").owner() and Path("/usr/bin").group())

    def test_the_host_has_a_name_that_leads_to_it(self):
        name = socket.gethostname()
        self.assertEqual(Path("/etc/hostname").read_text().strip(), name)
        self.assertEqual(socket.gethostbyname("localhost"), "127.0.0.1")
        self.assertTrue(socket.getfqdn() and socket.gethostbyaddr("127.0.0.1"))
        with socket.create_server(("", 0)) as server:
            socket.create_connection((name, server.getsockname()[1]), 5).close()

    def test_programs_run_from_each_scratch_folder(self):
        for folder in (None, "/var/tmp", Path.home(), "."):
            with tempfile.TemporaryDirectory(dir=folder) as made:
                shell("cp /bin/true a; ln a b; ln -s b c; mkfifo d; ./c", cwd=made)

    def test_processes_share_locks_and_memory(self):
        with multiprocessing.Pool(2) as pool:
            self.assertEqual(pool.map(abs, [-1]), [1])
        with tempfile.TemporaryFile(dir="/dev/shm") as file:
            os.posix_fallocate(file.fileno(), 0, 80 << 20)
            mmap.mmap(file.fileno(), 0).close()

    def test_there_are_terminals_and_the_usual_devices(self):
        for end in pty.openpty():
            self.assertTrue(os.isatty(end))
        self.assertEqual(shell("tput colors"), "8")
        shell(": > /dev/stderr; echo a | cat /dev/fd/0 /dev/null; head -c1 /dev/urandom | wc")
        self.assertTrue(Path("/sys/devices/system/cpu/possible").read_text())
        self.assertIn("/proc", Path("/etc/mtab").read_text())

    def test_signals_arrive(self):
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
            done = subprocess.run(["sh", "-c", f"kill -{number:d} $$"])
            self.assertEqual(done.returncode, -number)

    def test_text_is_utf8_and_the_clock_is_the_users(self):
        self.assertEqual(locale.getpreferredencoding(), "UTF-8")
        self.assertEqual(shell("printf é | wc -m"), "1")
        self.assertEqual(time.strftime("%H:%M", time.localtime(0)), "09:00")

    def test_new_files_have_the_usual_mode(self):
        self.assertEqual(shell("umask"), "0022")

    def test_git_commits_in_a_new_repository_also_with_a_cleaned_environment(self):
        script = "git init -q; git commit -q --allow-empty -m a; git branch --show-current"
        with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as two:
            self.assertEqual(shell(script, cwd=one), "trunk")
            shell(script, cwd=two, env={"PATH": os.environ["PATH"]})


if __name__ == "__main__":
    unittest.main()
