import sys

from panda_tools.demo.cli import main

sys.exit(main())
