import sys

from golf_swing.cli import main

sys.exit(main())
