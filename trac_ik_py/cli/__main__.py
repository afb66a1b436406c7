"""`python -m trac_ik_py.cli` is `trac-ik`."""

import sys

from trac_ik_py.cli import main

sys.exit(main())
