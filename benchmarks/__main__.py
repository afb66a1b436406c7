"""Runs the benchmarks, and exits non-zero if a figure misses its goal."""

import argparse
import importlib
import platform
import sys

from benchmarks.figures import print_figures

SUITES = ["step", "ik", "control", "bridge", "integrators", "envs", "report", "ros_loop"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; default: all")
    suites = parser.parse_args().suites or SUITES
    if unknown := set(suites) - set(SUITES):
        parser.error(f"no suite {', '.join(unknown)}; choose from {', '.join(SUITES)}")

    print(f"{platform.machine()}, Python {platform.python_version()}")
    missed = 0
    for suite in suites:
        print(f"\n## {suite}", flush=True)
        missed += print_figures(importlib.import_module(f"benchmarks.{suite}").run())
    return 1 if missed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
