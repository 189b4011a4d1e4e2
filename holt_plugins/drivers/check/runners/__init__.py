"""What is particular to each test runner."""

from holt_plugins.drivers.check.runners.base import Runner
from holt_plugins.drivers.check.runners.cargo import Cargo
from holt_plugins.drivers.check.runners.make import Make
from holt_plugins.drivers.check.runners.node import Node
from holt_plugins.drivers.check.runners.pytest import Pytest
from holt_plugins.drivers.check.runners.unittest import Unittest

#: Those that start other runners come first, so that these are recognised in their scripts.
RUNNERS: tuple[type[Runner], ...] = (Make, Node, Cargo, Unittest, Pytest)
