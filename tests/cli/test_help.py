from tests.support import HoltTest


class Help(HoltTest):
    def test_commands_are_grouped_with_the_everyday_ones_first(self):
        _, everyday, *rest = self.holt("--help").stdout.split("\n\n")[2:]
        self.assertRegex(everyday, r"(?s)^everyday commands:.*\n  forage .*\n  status ")
        self.assertIn("\n  destroy ", "".join(rest))
        self.assertNotIn("other commands", "".join(rest))

    def test_a_typo_never_leads_to_destroy(self):
        for typo in ("deploy", "destory", "des"):
            self.assertNotIn("destroy", self.holt(typo, status=2).stderr)
        self.assertIn("holt forage", self.holt("forrage", status=2).stderr)
