import sys

from panda_tools.report.cli import main

sys.exit(main())
