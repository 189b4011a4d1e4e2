"""Tasks files, as people write them."""

import unittest
from pathlib import Path

from holt.errors import HoltError
from holt.parsing.tasks import MAX_TASKS, GraphTask, read_tasks
from holt.parsing.yaml_file import parse_yaml

CLEAN = "tasks:\n  - {id: b, goal: Café, after: [1.10]}\n  - {id: 1.10, goal: no}\n"


def read(data):
    return read_tasks(
        parse_yaml(data.encode() if isinstance(data, str) else data, Path("t.yml")), lambda _: None
    )


class Reading(unittest.TestCase):
    def test_each_form_gives_the_same_tasks_in_an_order_that_can_run(self):
        forms = (
            CLEAN,
            CLEAN.replace("\n", "\r\n").encode("utf-16"),
            f"```yaml\n{CLEAN}```\n",
            CLEAN.removeprefix("tasks:\n"),
            CLEAN.replace("[1.10]", "1.10"),
            CLEAN.replace("[1.10]", "[1.10, 1.10]").replace("goal: no", "goal: no, after: []"),
            '{"tasks": [{"id": "b", "goal": "Café", "after": ["1.10"]}, {"id": "1.10", "goal": "no", "after": null}]}',
        )
        for form in forms:
            with self.subTest(form):
                self.assertEqual(
                    read(form), [GraphTask("1.10", "no", []), GraphTask("b", "Café", ["1.10"])]
                )

    def test_each_mistake_is_named_with_its_line(self):
        task = "  - {id: a, goal: x}\n"
        mistakes = {
            "": "t.yml:1: tasks: this key is required",
            "tasks: []": "at least one task",
            "tasks:\n  - just words": "t.yml:2: tasks[0]: expected indented",
            "tasks:\n  - {id: a}": "t.yml:2: tasks[0].goal: this key is required",
            f"tasks:\n{task}{task}": "t.yml:3: tasks[1].id: another task has the ID 'a'",
            "tasks:\n  - {id: lexer, goal: x, after: lexr}": "no task 'lexr' (did you mean 'lexer'?)",
            "tasks:\n  - {id: a, goal: Accept lists, and calls}": "text with a comma needs quotes",
            "tasks:\n  - {id: a, goal: x, depends_on: b}": "is `after`",
            "tasks:\n  - {id: a, goal: x, after: a}": "a cycle: a after a",
            "- {id: a, goal: x, after: b}\n- {id: b, goal: x, after: c}\n- {id: c, goal: x, after: a}": "a after b after c after a",
            "tasks:\n" + task * (MAX_TASKS + 1): "at most 500 tasks",
        }
        for text, wanted in mistakes.items():
            with self.subTest(wanted), self.assertRaises(HoltError) as caught:
                read(text)
            self.assertIn(wanted, caught.exception.explanation)

    def test_the_longest_chain_is_read(self):
        chain = "".join(f"- {{id: t{n}, goal: x, after: t{n - 1}}}\n" for n in range(1, MAX_TASKS))
        self.assertEqual(
            [it.id for it in read(chain + "- {id: t0, goal: x}")],
            [f"t{n}" for n in range(MAX_TASKS)],
        )
