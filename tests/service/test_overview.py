from unittest import mock

from holt.api import Artefact
from holt.service import overview
from holt.service.base import Service
from holt.service.totals import Totals
from tests.support import HoltTest, emit, script


class Overview(HoltTest):
    def test_it_reads_little_of_history_yet_finds_an_old_goal_that_has_just_ended(self):
        self.up(
            {"Asker": script(emit("Question", "why", "Question"), {"GoalDefined": "exclusive"})}
        )
        old, board = self.forage("an old goal", state="waiting")["workflow_id"], self.board()
        for number in range(40):
            board.post(Artefact(type="Unwanted", payload=f"note {number}"))
        self.eventually(lambda: sum(it.is_open for it in board.workflows()) == 1)
        self.enterContext(self.project.entered())
        service, totals = Service(self.root), Totals()
        self.addCleanup(service.board._redis.close)
        totals.update(service)
        self.assertEqual([it.workflow.id for it in overview.of(service, 3).needs_you], [old])
        self.holt("cancel", old)

        with mock.patch.object(service.board, "_state", wraps=service.board._state) as states:
            totals.update(service)
        self.assertEqual(states.call_args_list, [mock.call(old)])
        read = service.board._read_workflows
        with mock.patch.object(service.board, "_read_workflows", wraps=read) as reads:
            found = overview.of(service, 3, lately=totals.lately_ended())
        self.assertLess(sum(len(it.args[0]) for it in reads.call_args_list), 20)
        self.assertEqual(
            (found.done[0].workflow.id, len(found.done), found.has_more), (old, 3, True)
        )
        self.assertEqual([it.workflow.id for it in overview.of(service, 3, "OLD goal").done], [old])
