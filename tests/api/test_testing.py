"""What `holt.testing` keeps from the tests that use it."""

import os
import unittest
from unittest import mock

from holt.testing import Project


class ProjectTest(unittest.TestCase):
    def test_the_developers_keys_and_services_are_left_out(self):
        private = [
            "ANTHROPIC_API_KEY",
            "CLAUDE_CODE_OAUTH_TOKEN",
            "CODEX_ACCESS_TOKEN",
            "GH_TOKEN",
            "OPENAI_BASE_URL",
            "GITHUB_API_URL",
        ]
        with (
            mock.patch.dict(os.environ, dict.fromkeys([*private, "EDITOR"], "x")),
            Project() as project,
        ):
            self.assertEqual(project.env.keys() & {*private, "EDITOR"}, {"EDITOR"})
