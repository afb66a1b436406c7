"""`trac_ik_py` beside pytracik, OptIK and Robotics Toolbox. See docs/ik-benchmarks.md."""

from benchmarks.ik.suite import run

__all__ = ["run"]
