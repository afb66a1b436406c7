"""Runs the IK benchmarks, or some parts of them, and can draw the plot."""

import argparse
import sys
from pathlib import Path

from benchmarks.figures import print_figures
from benchmarks.ik.suite import PARTS, run


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ik", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the times of `speed`")
    options = parser.parse_args()
    parts = options.parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no part {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    if options.plot and "speed" not in parts:
        parser.error("--plot needs the part `speed`")
    if options.plot and not options.plot.parent.is_dir():
        parser.error(f"no folder {options.plot.parent} for the plot")

    return 1 if print_figures(run(parts, options.plot)) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
