import sys

from panda_bridge.virtual.fci.cli import main

sys.exit(main())
