"""`program: image`, with which nothing is sent to the sandbox."""

from tests.plugins.drivers.models import Run, installed
from tests.plugins.drivers.models.base import AgentTest


class ProgramInImage(AgentTest):
    def test_it_is_the_one_on_the_sandboxs_path(self):
        keys, mounts = {"program": "image"}, [str(installed("claude").parent)]
        self.env["PATH"] = f"{mounts[0]}:{self.env['PATH']}"
        self.done(
            Run("test ! -e /holt/claude && touch ok"), "Done", keys=keys, top={"mounts": mounts}
        )
        self.assertEqual(self.changed(self.result), ["ok"])
