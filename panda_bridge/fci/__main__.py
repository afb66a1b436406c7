import sys

from panda_bridge.fci.cli import main

sys.exit(main())
