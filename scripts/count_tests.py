"""Counts a subunit stream. With HOLT_TEST_REQUIRE=WORD, a skip whose reason has WORD fails."""

import os
import sys

import subunit
import testtools

summary = testtools.StreamSummary()
summary.startTestRun()
subunit.ByteStreamToStreamResult(sys.stdin.buffer, non_subunit_name="stdout").run(summary)
summary.stopTestRun()

# Again, since a long table of coverage has pushed them out of sight.
for test, trace in summary.errors + summary.failures:
    print(f"FAILED {test.id()}\n{trace[-1500:]}")

required = os.environ.get("HOLT_TEST_REQUIRE")
wrongly_skipped = 0
for test, reason in summary.skipped:
    print(f"skipped {test.id()}: {reason}")
    wrongly_skipped += bool(required and required.lower() in reason.lower())
if wrongly_skipped:
    print(f"{required} is available, so {wrongly_skipped} of those count as failed.")

failed = len(summary.errors) + len(summary.failures) + wrongly_skipped
skipped = len(summary.skipped) - wrongly_skipped
print(f"{summary.testsRun - failed - skipped} passed, {failed} failed, {skipped} skipped")
sys.exit(1 if failed or not summary.testsRun else 0)
