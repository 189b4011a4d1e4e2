import html
import json
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from tests.support import HoltTest, check, emit, writer

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
HOSTILE = "<script>document.title='run'</script><img src=x><a href=y>{{7*7}}</a>"
# The report forbids scripts, so a page around it does the measuring.
PROBE = """<iframe src="report.html" style="width:360px;border:0" onload="
  const page = this.contentDocument, style = it => this.contentWindow.getComputedStyle(it);
  document.body.textContent = JSON.stringify({
    title: page.title,
    first: page.querySelector('main').innerText.slice(0, 9),
    sections: [...page.querySelectorAll('section')].map(it => it.id),
    active: page.querySelectorAll('script, img, iframe, a:not([href^=\\'#\\'])').length,
    fetched: this.contentWindow.performance.getEntriesByType('resource').length,
    overflows: page.documentElement.scrollWidth > 360,
    background: style(page.body).backgroundColor,
    highlighted: style(page.querySelector('.add .kn')).color != style(page.body).color,
    text: page.body.textContent,
  })"></iframe>"""


class Report(HoltTest):
    def browse(self, *flags):
        (self.scratch / "probe.html").write_text(PROBE)
        argv = [
            *(
                BROWSER,
                "--headless",
                "--no-sandbox",
                "--disable-gpu",
                "--allow-file-access-from-files",
            ),
            *("--disable-background-networking", "--disable-component-update", "--no-first-run"),
            *("--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={self.scratch}/browser"),
            *(*flags, "--dump-dom", (self.scratch / "probe.html").as_uri()),
        ]
        dom = subprocess.run(
            argv, env={**self.env, "HOME": str(self.scratch)}, capture_output=True, text=True
        ).stdout
        return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.S)[1]))

    @unittest.skipUnless(BROWSER, "Chromium is not installed")
    def test_in_a_browser_at_the_width_of_a_phone(self):
        coder = writer("cat hostile >&2; (echo 'import os'; cat hostile) >> x.py")
        gate = check("cat hostile; test $(wc -l < x.py) -gt 2")
        self.up({"Coder": coder, "Tests": gate}, {"hostile": f"{HOSTILE}{'w' * 300}\n"})
        result = self.forage(HOSTILE)
        self.holt("report", result["workflow_id"], "--out", self.scratch / "report.html")
        light = self.browse()
        text = light.pop("text")
        self.assertEqual(
            light,
            {
                "title": f"succeeded: {HOSTILE}",
                "first": "succeeded",
                "sections": ["timeline", "graph", "versions", "logs", "cost", "receipt"],
                "active": 0,
                "fetched": 0,
                "overflows": False,
                "background": "rgb(246, 245, 242)",
                "highlighted": True,
            },
        )
        for words in (
            "CodeCommit v2",
            "Tests rejected",
            "Tests approved",
            f"+{HOSTILE}",
            result["commit"],
        ):
            self.assertIn(words, text)
        self.assertEqual(self.browse("--force-dark-mode")["background"], "rgb(20, 22, 26)")

    def test_a_failed_workflow_has_a_report_and_the_tree_stays_clean(self):
        self.up({"Coder": writer("echo '<b>no luck' >&2; exit 1")})
        page = Path(
            self.json("report", self.forage(state="failed")["workflow_id"])["path"]
        ).read_text()
        self.assertIn("&lt;b&gt;no luck", page)
        self.assertIn("so no receipt", page)
        self.assertEqual(self.git("status", "--porcelain"), "")
        self.assertIn("exit status: 1", page)
        for internal in ("ToolExecutionFailure", "&#34;reason&#34;", "exit_code"):
            self.assertNotIn(internal, page)

    def test_a_nul_byte_does_not_hide_a_change_to_code(self):
        self.up({"Coder": writer("printf 'sneaky = 1\\0\\n' > code.py")})
        self.assertIn("sneaky", self.page(self.forage()).rpartition("code.py")[2])

    def page(self, result):
        return Path(self.json("report", result["workflow_id"])["path"]).read_text()

    def test_it_draws_a_graph_of_tasks_and_a_contest(self):
        coder = writer(
            'echo "by ${HOLT_CONTENDER:-task}" > "file-$(od -An -N4 -tx4 /dev/urandom | tr -d " ")"'
        )
        self.up({"Coder": coder, "Tests": check("true")})
        tasks = self.scratch / "tasks.yml"
        tasks.write_text(
            "tasks: [{id: lexer, goal: Lex}, {id: parser, goal: Parse, after: [lexer]}]"
        )
        page = self.page(self.forage("both", "--tasks", tasks))
        boxes = re.findall(
            r'<foreignObject x="(\d+)".*?<b>(\w+)</b><span class="chip">(\w+)', page, re.S
        )
        self.assertEqual(boxes, [("0", "lexer", "landed"), ("226", "parser", "landed")])

        page = self.page(self.forage("either", "--best-of", "2"))
        cards = re.findall(r"<article.*?</article>", page, re.S)
        self.assertEqual([re.findall(r"\+by (\d)", it) for it in cards], [["1"], ["2"]])
        self.assertEqual(sorted(">winner<" in it for it in cards), [False, True])
        self.assertTrue(all("Tests passed" in it for it in cards))

    def test_a_waiver_is_never_shown_as_a_pass(self):
        self.up(
            {
                "Coder": writer(
                    "echo x > x; git add -A; git commit -qm x >&2 || true",
                    then=emit("CodeCommit", "$(git rev-parse HEAD)"),
                ),
                "Tests": check("false"),
            }
        )
        stuck = self.forage(state="waiting")
        self.holt("waive", stuck["workflow_id"], "Tests", "--reason", "it needs <DNS>", "--wait")
        page = self.page(stuck)
        for words in (
            "Tests was waived",
            "it needs &lt;DNS&gt;",
            "none: ungated",
            "[result] CodeCommit",
        ):
            self.assertIn(words, page)
        for words in ("Tests approved", "Tests passed", "artefact_payload", "predicateType"):
            self.assertNotIn(words, page)
