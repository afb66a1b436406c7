"""The `trac-ik` command."""

import os
import sys
from collections.abc import Sequence

from panda_core.files import OutputError
from trac_ik_py.cli.options import parse_options
from trac_ik_py.cli.report import say
from trac_ik_py.cli.solve import solve
from trac_ik_py.errors import TracIKError

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command. Return 0 if every pose was solved, 1 if not, and 2 if it could not run."""
    try:
        return 0 if solve(parse_options(arguments)) else 1
    except SystemExit as stop:  # --help
        return int(stop.code or 0)
    except BrokenPipeError:
        # Python flushes once more on exit, which would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (TracIKError, OutputError, OSError) as error:
        say(str(error))
        return 2
