"""Who `doctor` says is at fault, for commands that really fail."""

from tests.support import HoltTest, check


class Faults(HoltTest):
    def findings(self, *flags):
        return {it["check"]: it for it in self.json("doctor", *flags, status=None)}

    def test_each_kind_is_told_from_its_signs(self):
        self.project.write({"../tools/mine": "#!/bin/sh\n", "../data/table": "", ".env": ""})
        self.env.update(PATH=f"{self.scratch}/tools:{self.env['PATH']}", APP_MODE="test")
        python = "/usr/bin/python3 -c"
        cases = {
            "Red": (f"{python} 'assert 1 == 2'", "project", "HEAD fails"),
            "Gone": (f"{python} 'import app.gone'", "project", "HEAD fails"),
            "Module": (f"{python} 'import no_such_module'", "holt.yml", "install no_such_module"),
            "Program": ("no-such-program", "holt.yml", "nothing installs no-such-program"),
            "Target": ("make test", "holt.yml", "No rule to make target"),
            "Ignored": ("cat .env", "holt.yml", "you have .env"),
            "Tool": ("mine", "sandbox", "your mine"),
            "File": (f"cat {self.scratch}/data/table", "sandbox", "data/table"),
            "Variable": (f"""{python} 'import os; os.environ["APP_MODE"]'""", "sandbox", "APP_MODE"),
            "Server": (f"""{python} 'import socket; socket.create_connection(("127.0.0.1", 9))'""", "sandbox", "servers"),
        }  # fmt: skip
        team = {name: check(command) for name, (command, _, _) in cases.items()}
        self.team(team, {".gitignore": ".env\n", "app/__init__.py": ""})
        found = self.findings()
        for name, (_, fault, sign) in cases.items():
            with self.subTest(name):
                self.assertEqual(found[f"check {name}"]["fault"], fault)
                self.assertIn(sign, found[f"check {name}"]["detail"].splitlines()[-1])

    def test_only_when_asked_a_failure_is_compared_with_no_sandbox(self):
        ran = self.scratch / "ran"
        self.team({"Quiet": check(f"touch {ran} 2>&-"), "Red": check("false")})
        self.assertEqual(self.findings()["check Quiet"]["fault"], "project")
        self.assertFalse(ran.exists())
        found = self.findings("--unconfined")
        self.assertEqual([found[f"check {it}"]["fault"] for it in ("Quiet", "Red")], ["sandbox", "project"])  # fmt: skip

    def test_a_source_that_does_not_build_is_not_blamed_on_setup(self):
        self.team({"Tests": check("true")}, {"a.c": "junk"}, setup="cc -c a.c")
        self.assertEqual(self.findings()["setup in bwrap"]["fault"], "project")

    def test_a_host_that_setup_cannot_find_is_not_blamed_on_holt_yml(self):
        lookup = 'import socket; socket.getaddrinfo("index", 443, flags=socket.AI_NUMERICHOST)'
        self.team({"Tests": check("true")}, setup=f"/usr/bin/python3 -c '{lookup}'")
        for flags in ([], ["--unconfined"]):
            self.assertEqual(self.findings(*flags)["setup in bwrap"]["fault"], "network")

    def test_apparmor_is_named_with_its_cure(self):
        refusal = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1"
        self.project.write({"../bin/bwrap": refusal})
        self.env["PATH"] = f"{self.scratch}/bin:{self.env['PATH']}"
        self.assertIn("apparmor_parser", self.holt("init").stderr)
        self.team({"Tests": check("true")})
        self.assertIn("apparmor_parser", self.findings()["sandbox bwrap"]["fix"])
