import unittest

from holt.service.records import Child
from holt_plugins.report.diffs import file_diffs
from holt_plugins.report.task_graph import task_graph
from holt_plugins.report.words import plain, plain_log

PATCH = """\
diff --git a/a.py b/a.py
--- a/a.py
+++ b/a.py
@@ -7,3 +7,4 @@ def f():
 same
-old
+new
+newer
 last
\\ No newline at end of file
diff --git "a/caf\\303\\251.py" "b/caf\\303\\251.py"
@@ -1,2 +0,0 @@
-gone
-too
"""


def doubt(path, start, end):
    return {"path": path, "start": start, "end": end, "text": "why"}


class Diffs(unittest.TestCase):
    def test_lines_have_their_numbers_in_both_files(self):
        lines = next(file_diffs(PATCH)).lines
        self.assertEqual(
            [(it.old, it.new) for it in lines],
            [(None, None), (7, 7), (8, None), (None, 8), (None, 9), (9, 10), (None, None)],
        )

    def test_a_doubt_stands_under_its_lines_or_else_above_its_file(self):
        doubts = [doubt("a.py", 8, 9), doubt("a.py", 90, 90), doubt("café.py", 2, 2)]
        edited, deleted = file_diffs(PATCH, doubts)
        self.assertEqual([it.new for it in edited.lines if it.is_doubted], [8, 9])
        self.assertEqual(
            [(it.new, it.doubts) for it in edited.lines if it.doubts], [(9, doubts[:1])]
        )
        self.assertEqual(edited.doubts, [doubts[1]])
        self.assertEqual([it.old for it in deleted.lines if it.doubts], [2])


class Tasks(unittest.TestCase):
    def test_each_stands_right_of_all_before_it_and_on_no_other(self):
        after = {"d": ["a", "c"], "c": ["b"], "a": [], "b": ["a"], "e": []}
        graph = task_graph([Child(key=key, after=it) for key, it in after.items()])
        places = {task.key: (x, y) for x, y, task in graph.boxes}
        self.assertEqual(len(set(places.values())), 5)
        self.assertTrue(all(places[it][0] < places[key][0] for key in after for it in after[key]))
        self.assertEqual(len(graph.edges), 4)


class Words(unittest.TestCase):
    def test_json_is_put_in_lines(self):
        text = (
            '{"exit_code": 2, "stderr": "a\\nb", "stdout": "", "issues": [{"line": 3, "why": "x"}]}'
        )
        expected = "exit status: 2\nerror output:\n  a\n  b\nissues:\n  - line: 3\n    why: x"
        self.assertEqual(plain(text), expected)

    def test_other_text_stays(self):
        for text in ("{not json", "[x] done", "42", "[" * 100_000):
            self.assertEqual(plain(text), text)

    def test_only_a_result_is_reworded_in_a_log(self):
        log = '{"level": "info"}\n{"artefact_type":"Note","summary":"done"}\n'
        self.assertEqual(plain_log(log), '{"level": "info"}\n[result] Note: done\n')
