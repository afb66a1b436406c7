"""The command's arguments."""

import argparse
import re
from collections.abc import Sequence
from typing import NoReturn

from panda_core.files import FORCE_HELP
from trac_ik_py.errors import InputError

_EXAMPLES = """examples:
  trac-ik solve panda.urdf panda_link0 panda_hand_tcp --xyz 0.4 0.1 0.3 --rpy-deg 180 0 0
  trac-ik solve ur.urdf.xacro base_link tool0 poses.csv --arg ur_type:=ur5e -o joints.csv

exit status: 0 if every pose is solved, 1 if not, 2 if the command cannot run"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see trac-ik --help)")


def parse_options(arguments: Sequence[str] | None) -> argparse.Namespace:
    """Parse the command line, or raise an `InputError`."""
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    if (options.poses is None) == (options.xyz is None):
        parser.error("give either a CSV file of poses, or one pose with --xyz X Y Z")
    if options.poses and (options.wxyz or options.xyzw or options.rpy or options.rpy_deg):
        parser.error("an orientation goes with --xyz; a CSV file has columns for it")
    return options


def _parser() -> _Parser:
    parser = _Parser(
        prog="trac-ik",
        usage="trac-ik solve ROBOT BASE TIP (POSES.csv | --xyz X Y Z [ORIENTATION]) [options]",
        description="Solve inverse kinematics, and write the joint positions (rad, m) as CSV.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    # Before Python 3.13, argparse takes -1e-3 for an option.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    add = parser.add_argument
    add("command", choices=["solve"], help=argparse.SUPPRESS)
    add("robot", metavar="ROBOT", help="a URDF or xacro file")
    add("base", metavar="BASE", help="the link in whose frame poses are given")
    add("tip", metavar="TIP", help="the link to place")
    add("poses", metavar="POSES.csv", nargs="?", help="a table of poses, or - for standard input")
    add("-o", "--output", metavar="FILE", help="write here, not to standard output")
    add("--force", action="store_true", help=FORCE_HELP)
    add(
        "--arg",
        metavar="NAME:=VALUE",
        type=_xacro_argument,
        action="append",
        help="a xacro argument; may be repeated",
    )

    pose = parser.add_argument_group("one pose (position only, unless an orientation is given)")
    pose.add_argument("--xyz", "--position", nargs=3, type=float, metavar=tuple("XYZ"), help="m")
    add = pose.add_mutually_exclusive_group().add_argument
    add("--wxyz", nargs=4, type=float, metavar=tuple("WXYZ"), help="quaternion, scalar first")
    add("--xyzw", nargs=4, type=float, metavar=tuple("XYZW"), help="quaternion, as in ROS")
    add("--rpy", nargs=3, type=float, metavar=tuple("RPY"), help="roll, pitch, yaw as in URDF, rad")
    add("--rpy-deg", nargs=3, type=float, metavar=tuple("RPY"), help="the same in degrees")

    add = parser.add_argument_group("a table of poses").add_argument
    add("--columns", metavar="NAMES", help="supply or replace the header: id,x_mm,y_mm,z_mm")
    add("--encoding", default="utf-8-sig", help="such as cp1252 or utf-16 (default: UTF-8)")

    add = parser.add_argument_group("the solver").add_argument
    add("--solve-type", default="speed", metavar="TYPE", help="speed, distance, manip1 or manip2")
    add("--timeout", type=float, default=0.005, metavar="S", help="for each pose (default: 0.005)")
    add("--epsilon", type=float, default=1e-5, help="tolerance in m and rad (default: 1e-5)")
    add("--seed", nargs="+", type=_numbers, metavar="Q", help="the start (default: mid-range)")
    add(
        "--bounds",
        nargs="+",
        type=_numbers,
        metavar="B",
        help="six tolerances (m, rad) in the target's frame; 0 0 0 0 0 inf frees the turn about z",
    )
    add("--position-only", action="store_true", help="leave the orientation free")
    return parser


def _numbers(text: str) -> list[float]:
    try:
        return [float(word) for word in text.strip("[]()").replace(",", " ").split()]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number") from None


def _xacro_argument(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME:=VALUE")
    return name.removesuffix(":"), value
