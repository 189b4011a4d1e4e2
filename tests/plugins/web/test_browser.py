import shutil
import unittest

from playwright.sync_api import expect, sync_playwright

from tests.plugins.web.support import ASKS_FIRST, HOSTILE, OWNER, UiTest
from tests.support import check, writer

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
NO_OUTSIDE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
REWORK = """if [ -e answer.py ]; then printf %s "$input" > request; else """


@unittest.skipUnless(BROWSER, "Chromium is not installed")
class Browser(UiTest):
    def open(self):
        playwright = self.enterContext(sync_playwright())
        browser = playwright.chromium.launch(executable_path=BROWSER, args=[NO_OUTSIDE])
        self.addCleanup(browser.close)
        page, self.complaints, self.requested = browser.new_page(), [], []
        page.on("console", lambda it: self.complaints.append(it.text))
        page.on("pageerror", lambda it: self.complaints.append(str(it)))
        page.on("request", lambda it: self.requested.append(it.url))
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        # Without the page's own five-second clock, only an event can make it change.
        page.add_init_script(
            "const every = setInterval; setInterval = (f, ms) => ms < 5000 && every(f, ms)"
        )
        page.goto(self.url)
        return page

    def test_a_workflow_with_a_question_a_rejection_and_a_landing(self):
        block, release, mounts = self.gate()
        first = f"{ASKS_FIRST}; cat question >&2; {block}; printf 'a = 1\\nb = 2\\n' > answer.py"
        coder = writer(f"{REWORK}{first}; fi")
        self.up(
            {"Coder": coder, "Tests": check("true"), "Owner": OWNER},
            {"question": HOSTILE},
            mounts=mounts,
        )
        self.serve()
        page = self.open()
        self.assertEqual(page.url, f"{self.origin}/")
        expect(page.locator("#connection")).to_have_text("live")

        page.keyboard.press("n")
        page.keyboard.type("Find the answer")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#needs-you")).to_contain_text(HOSTILE)
        self.assertEqual(page.title(), "(1) Holt")
        page.get_by_label("Your answer").fill("Forty")
        other = self.start("Another goal")  # which must take neither the text nor the focus
        expect(page.locator("#needs-you")).to_contain_text("Another goal")
        self.holt("cancel", other)
        expect(page.locator("#done")).to_contain_text("Another goal")
        page.keyboard.type("-two")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#working .step")).to_contain_text(HOSTILE)

        page.keyboard.press("j")
        page.keyboard.press("Enter")
        expect(page.locator("#now .log")).to_contain_text(HOSTILE)
        expect(page.locator("#versions")).to_contain_text("Forty-two")
        release()
        expect(page.locator("#decision")).to_contain_text("Owner asks")
        page.locator(".line", has_text="a = 1").locator("i").last.click()
        page.keyboard.type("Name it better")
        page.keyboard.press("Escape")
        for key in ("ArrowDown", "ArrowDown", "Enter"):
            page.keyboard.press(key)
        page.keyboard.type("Not needed")
        page.get_by_role("button", name="Reject with 2 comments").click()

        expect(page.locator("#versions h3").first).to_have_text("CodeCommit v2")
        approve = page.get_by_role("button", name="Approve")
        shown = approve.locator("code").inner_text()
        expect(page.locator("#versions summary code").first).to_have_text(shown)
        page.set_viewport_size({"width": 360, "height": 740})
        self.assertEqual(page.evaluate("document.documentElement.scrollWidth"), 360)
        approve.click()
        page.get_by_role("button", name="Land on main").click()
        expect(page.locator("#phase")).to_have_text("landed")
        expect(page.locator("#receipt")).to_contain_text("approved it as Owner")

        feedback = r"answer.py:1\n> a = 1\nName it better\n\nanswer.py:2\n> b = 2\nNot needed"
        self.assertIn(feedback, (self.root / "request").read_text())
        self.assertEqual(self.git("diff", shown, "main") + self.git("status", "--porcelain"), "")
        expect(page.locator("body")).to_have_css("background-color", "rgb(246, 245, 242)")
        page.locator("#theme").click()
        expect(page.locator("body")).to_have_css("background-color", "rgb(20, 22, 26)")
        self.assertEqual(self.complaints, [])
        self.assertEqual([it for it in self.requested if not it.startswith(self.origin)], [])
        self.server.terminate()
        expect(page.locator("#trouble")).to_contain_text("Lost touch")
