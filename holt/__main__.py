import sys

from holt.cli.main import program

sys.exit(program())
