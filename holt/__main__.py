import sys

from holt.cli.main import main

sys.exit(main())
