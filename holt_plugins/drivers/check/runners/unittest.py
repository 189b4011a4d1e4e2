"""Python's unittest, which has no reporter: holt starts it through a script that adds one."""

import re
import shlex

from holt_plugins.drivers.check.runners.base import OWN_REPORT, Invocation
from holt_plugins.drivers.check.runners.python import LOADED_UNASKED, Python

_MODULE = re.compile(r"(?<=\s)-m ?unittest(?![\w.])")


class Unittest(Python):
    settings = ("/unittest.py", "/unittest/", *LOADED_UNASKED)

    def is_used(self) -> bool:
        return bool(_MODULE.search(self.script))

    def turn_on_report(self, invocation: Invocation) -> None:
        argv = invocation.argv
        starter = [self.provide("holt_unittest.py.txt"), f"{self.bench.output_path}/{OWN_REPORT}"]
        for index, word in enumerate(argv):
            if argv[index : index + 2] == ["-m", "unittest"]:
                argv[index : index + 2] = starter
                return
            if not re.search(r"""['"][^'"]*-m ?unittest[^'"]*['"]""", word):  # not within quotes
                argv[index] = _MODULE.sub(lambda _: shlex.join(starter), word)
