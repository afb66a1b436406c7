"""Runs the benchmarks, and exits non-zero if a figure misses its goal."""

import argparse
import importlib
import platform
import sys
from pathlib import Path

from benchmarks.figures import print_figures

SUITES = [
    "step",
    "ik",
    "control",
    "planning",
    "plan_calls",
    "paths",
    "takeover",
    "two_arms",
    "objects",
    "friction",
    "bridge",
    "fci",
    "direct",
    "integrators",
    "cameras",
    "pictures",
    "envs",
    "dataset",
    "report",
    "ros_loop",
]
IK_PARTS = ["speed", "reliability", "batch", "quality", "postures", "start"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; default: all")
    parser.add_argument("--part", action="append", choices=IK_PARTS, help="of `ik`; default: all")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the IK solvers' times")
    options = parser.parse_args()
    suites, parts = options.suites or SUITES, options.part or IK_PARTS
    if unknown := set(suites) - set(SUITES):
        parser.error(f"no suite {', '.join(unknown)}; choose from {', '.join(SUITES)}")
    if options.plot and not ("ik" in suites and "speed" in parts and options.plot.parent.is_dir()):
        parser.error("--plot needs the part `speed` of `ik`, and a folder that exists")

    print(f"{platform.machine()}, Python {platform.python_version()}")
    missed = 0
    for suite in suites:
        print(f"\n## {suite}", flush=True)
        arguments = (parts, options.plot) if suite == "ik" else ()
        missed += print_figures(importlib.import_module(f"benchmarks.{suite}").run(*arguments))
    return 1 if missed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
