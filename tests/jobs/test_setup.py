"""A gate judges what its exact tree builds, and an agent's code gains nothing by `setup`."""

import os
import shutil

from holt.config.model import Config
from holt.jobs.setup.products import cache_of
from tests.engine import BASE, needs_docker
from tests.jobs.base import JobTest
from tests.jobs.servers import serve
from tests.jobs.test_network import GET
from tests.support import check, emit, writer

NOTE = emit("Note")
MAKE = {"Makefile": "out: src\n\tgrep -v broken src > out\n", "src": "1\n"}
# More files than are ever copied where they can be mounted.
LARGE = "test -d deps || (mkdir -p deps/bin deps/a; cd deps/a; seq 400 | xargs touch; echo 1 > 1)"


class SetupTest(JobTest):
    def work(self, script, files=None):
        return self.succeed(writer(script), files).commit

    def rejected(self, agent, **options):
        outcome = self.succeed(agent, **options).outcome
        self.assertNotEqual(outcome.payload, "{}")
        return outcome.payload

    def runs(self):
        return self.log.read_text().count("running setup")


class ExactTrees(SetupTest):
    def test_setup_runs_again_on_each_tree_and_once_only(self):
        changed = self.work("echo 2 > src", MAKE)
        broken = self.succeed(writer("echo broken > src"), start=self.base).commit
        for start, text, runs in ((changed, 2, 2), (changed, 2, 0), (self.base, 1, 0)):
            self.approve(check(f"grep {text} out"), start=start, setup="make")
            self.assertEqual(self.runs(), runs)
        feedback = self.rejected(check("true"), start=broken, setup="make")
        self.assertIn("setup exited with status 2 on this commit", feedback)

    def test_an_active_virtualenv_is_blamed_only_when_setup_fails_on_the_base(self):
        self.project.write({"../active/pyvenv.cfg": "", "../active/bin/grep": "#!/bin/sh\n"})
        broken = self.work("echo broken > src", MAKE)
        self.env["PATH"] = f"{self.scratch}/active/bin:{self.env['PATH']}"
        feedback = self.rejected(check("true"), start=broken, setup="grep 1 src")
        self.assertIn("setup exited with status 1 on this commit", feedback)
        on_base = self.run_job(check("true"), start=self.base, setup="grep 2 src")
        self.assertIn("grep is installed where the sandbox cannot see it", on_base.outcome.summary)

    def test_a_later_base_gets_its_own_build(self):
        self.approve(check("grep 1 out"), MAKE, setup="make")
        self.approve(check("grep 3 out"), {"src": "3\n"}, setup="make")

    def test_rebuild_runs_offline_in_place_of_setup_and_false_runs_nothing(self):
        changed, url = self.work("echo 2 > src", {**MAKE, "get.py": GET}), serve(self).url
        rebuild = f"make; python3 -IS get.py direct {url}/ > got"
        gate = check("grep 2 out; grep failed got")
        self.approve(gate, start=changed, setup="make", rebuild=rebuild)
        self.assertEqual(self.runs(), 1)
        self.approve(gate, start=changed, rebuild=rebuild)
        self.approve(
            check("grep 1 out; make; grep 2 out"), start=changed, setup="make", rebuild=False
        )
        feedback = self.rejected(gate, start=changed, rebuild="grep 1 src")
        self.assertIn("rebuild exited with status 1 on this commit", feedback)

    def test_a_setup_that_cannot_run_twice_starts_from_nothing(self):
        changed = self.work("echo 2 > src", MAKE)
        self.approve(check("grep 2 build/src"), start=changed, setup="mkdir build; cp sr? build")

    def test_what_was_built_from_a_deleted_file_is_gone(self):
        changed = self.work("rm lib/b", {"lib/a": "", "lib/b": ""})
        gate = check("test -e dist/a -a ! -e dist/b")
        self.approve(gate, start=changed, setup="mkdir -p dist; cp lib/* dist")

    def test_what_an_agents_tree_made_serves_no_other(self):
        files, setup = {"build.sh": ". ./version.sh", "version.sh": ""}, "sh build.sh"
        evil = self.work("touch x.lock; echo 'touch poison' > version.sh", files)
        honest = self.succeed(writer("touch x.lock"), start=self.base).commit
        self.approve(check("test -e poison"), start=evil, setup=setup)
        self.approve(check("test ! -e poison"), start=honest, setup=setup)
        self.git("fetch", "-q", str(self.runner().store.path), honest)
        self.git("reset", "-q", "--hard", honest)
        self.approve(check("test ! -e poison"), setup=setup)

    def test_an_old_extension_is_gone_and_the_manifest_looks_new(self):
        changed = self.work("echo junk > a.c", {"a.c": "good", "pyproject.toml": ""})
        # Like an optional extension, and like uv, which goes by the manifest's time.
        build = "grep good a.? && head -c $size /dev/zero > a.abi3.so || :; cp a.? built"
        for size in (1, 5_000_000):
            setup = f"size={size}; test built -nt pyproject.toml || {{ {build}; }}"
            self.approve(check("test -e a.abi3.so"), start=self.base, setup=setup)
            self.approve(check("grep junk built; test ! -e a.abi3.so"), start=changed, setup=setup)

    def test_doctors_build_serves_the_first_goal(self):
        agents = {
            "Coder": writer("cp stamp seen"),
            "Tests": check("test ! -e seen || cmp stamp seen"),
        }
        self.team(agents, setup="date +%N > stamp", rebuild=False)
        self.holt("doctor")
        self.project.commit({"later": ""})
        self.holt("up")
        self.forage()
        self.assertNotIn("running setup", self.holt("logs", "Coder").stdout)


class Sharing:
    WHERE = {}

    def test_each_job_finds_large_products_as_they_were_made(self):
        spoilers = (
            "cp -p deps/a/1 t; echo 2 > deps/a/1; touch -r t deps/a/1; rm deps/a/2; touch deps/x",
            "rm -rf deps; mkdir deps",
            "rm -rf deps/a; ln -s /etc deps/a; chmod 0 deps",
        )
        intact = "grep 1 deps/a/1; test $(find deps | wc -l) = 403"
        for spoiler in (*spoilers, "true"):
            self.approve(check(f"{intact}; {spoiler}", **self.WHERE), setup=LARGE, rebuild=False)
        result = self.succeed(writer(f"{spoilers[1]}; touch f", **self.WHERE), setup=LARGE)
        self.assertEqual(self.changed(result), ["f"])

    def test_a_tree_keeps_what_its_build_changed_and_deleted(self):
        changed = self.work("echo 2 > src", {"src": "1\n"})
        setup = f"{LARGE}; cp sr? deps/a/1; rm deps/a/1$(cat sr?); touch deps/a/11"
        for _ in ("built", "cached"):
            gate = check("grep 2 deps/a/1; test ! -e deps/a/12 -a -e deps/a/13", **self.WHERE)
            self.approve(gate, start=changed, setup=setup)
        gate = check("grep 1 deps/a/1; test -e deps/a/12", **self.WHERE)
        self.approve(gate, start=self.base, setup=setup)


class ByOverlay(Sharing, SetupTest):
    def test_nothing_is_copied_and_a_reader_sees_it_all(self):
        self.succeed(writer("test -e deps/a/400; touch f"), setup=LARGE)
        with self.project.entered():
            if not self.runner().sandbox("bwrap", Config()).can_layer(cache_of(self.root)):
                self.skipTest("this bubblewrap has no overlays")
        reader = {**writer("test -e deps/a/400", then=NOTE), "workspace": {"mode": "ro"}}
        self.succeed(reader, setup=LARGE)
        self.assertEqual(len(list(self.scratch.glob("state/**/400"))), 1)

    def test_a_folder_that_one_job_made_anew_hides_nothing_from_the_next(self):
        setup = f"cd pkg; {LARGE}"
        self.approve(check("rm -rf pkg; mkdir pkg; touch pkg/f"), {"pkg/f": ""}, setup=setup)
        self.approve(check("test -e pkg/deps/a/1"), setup=setup)

    def test_a_committed_file_among_the_products_stays(self):
        changed = self.work("mkdir deps; echo mine > deps/own")
        agent = writer("test -e deps/a/1; echo more >> deps/own")
        result = self.succeed(agent, start=changed, setup=LARGE)
        self.assertEqual(self.changed(result), ["deps/own"])
        self.assertEqual(self.stored(result, "deps/own"), "mine\nmore")


class ByCopy(Sharing, SetupTest):
    WHERE = {"sandbox": "none"}

    def test_an_untouched_copy_is_used_again(self):
        seen = set()
        for _ in range(2):
            self.approve(check("true", **self.WHERE), setup=LARGE)
            status = os.stat(self.runner().checkouts.at("job-0").tree / "deps/a/1")
            seen.add((status.st_ino, status.st_ctime_ns))
        self.assertEqual(len(seen), 1)


class Network(SetupTest):
    def setUp(self):
        super().setUp()
        self.needed, self.other = serve(self).url, serve(self).url
        self.files = {"get.py": GET, "hook": "", "url": self.needed}
        self.setup = "python3 -IS get.py proxy $(cat ur?)/ | grep hello; sh hoo?"

    def reach(self, url):
        return "; ".join(f"python3 -IS get.py {how} {url}/ >> got" for how in ("proxy", "direct"))

    def test_on_an_agents_tree_setup_reaches_only_what_it_did_on_the_base(self):
        changed = self.work(f"echo '{self.reach(self.other)}' > hook", self.files)
        self.approve(check("test $(grep -c failed got) = 2"), start=changed, setup=self.setup)
        self.assertEqual(self.runs(), 2)

    def test_setup_network_adds_hosts(self):
        changed = self.work(f"echo '{self.reach(self.other)}' > hook", self.files)
        hosts = [self.other.removeprefix("http://")]
        self.approve(check("grep hello got"), start=changed, setup=self.setup, setup_network=hosts)

    def test_a_setup_that_needs_more_is_no_fault_of_the_work(self):
        changed = self.work("touch f", self.files)
        setup = self.setup.replace("proxy", "direct")
        outcome = self.run_job(
            check("true"), start=changed, setup=setup, setup_network="none"
        ).outcome
        self.assertEqual(outcome.status, "failed")
        self.assertIn("fails on the base too", outcome.summary)


class Logins(SetupTest):
    SETUP = 'env > seen; cat "$PIP_CONFIG_FILE" "$NPM_CONFIG_USERCONFIG" ${NETRC:-} >> seen'

    def setUp(self):
        super().setUp()
        hosts = ("index", "extra", "project", "bank")
        self.project.write(
            {
                "../home/.netrc": "".join(
                    f"machine {it}.invalid login me password pw-{it}\n" for it in hosts
                ),
                "../home/.pip/pip.conf": "extra-index-url = https://me:pw-conf@extra.invalid/s",
                "../home/.npmrc": "//npm.invalid/:_authToken=pw-npm\n_auth=${NPM_TOKEN}\n",
            }
        )
        self.env |= {
            "HOME": str(self.scratch / "home"),
            "PIP_INDEX_URL": "https://me:pw-url@index.invalid/simple",
            "NPM_TOKEN": "pw-var",
            "UV_PUBLISH_TOKEN": "pw-up",
        }
        self.changed_tree = self.work("touch f", {"requirements.txt": "-i https://project.invalid"})

    def seen(self, start, **top):
        gate = check("grep -o 'pw-[a-z][a-z]*' seen | sed s/pw-/login:/; grep extra.invalid seen")
        self.approve(gate, start=start, setup=self.SETUP, **top)
        return {it[6:] for it in self.log.read_text().split() if it.startswith("login:")}

    def test_the_base_gets_its_indexes_logins_and_an_agents_tree_none_unless_allowed(self):
        theirs = {"index", "extra", "project", "conf", "npm", "url", "var"}
        self.assertEqual(self.seen(self.base), theirs)
        self.assertEqual(self.seen(self.changed_tree), set())
        shutil.rmtree(self.scratch / "state/setup")
        self.assertEqual(self.seen(self.changed_tree, setup_logins="always"), theirs)

    def test_a_base_that_agents_wrote_gets_no_login_until_the_user_takes_it(self):
        self.git("fetch", "-q", str(self.runner().store.path), f"{self.changed_tree}:holt/result")
        self.base = self.changed_tree
        self.assertEqual(self.seen(self.base), set())
        shutil.rmtree(self.scratch / "state/setup")
        self.git("branch", "mine", "holt/result")
        self.assertIn("index", self.seen(self.base))


@needs_docker
class InDocker(SetupTest):
    def test_a_gate_gets_its_own_trees_build_and_no_network(self):
        changed = self.work("echo 2 > src", {"src": "1\n"})
        setup = f"{LARGE}; cp sr? deps/out; ls /sys/class/net > deps/net"
        gate = check("grep 2 deps/out; ! grep eth deps/net", image=BASE)
        self.approve(gate, start=changed, setup=setup)
