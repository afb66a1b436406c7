"""Drives a simulated Panda to three poses, over real ROS 2 topics and services."""

import argparse
import os
import sys

from panda_core.errors import PandaError
from panda_core.paths import EXAMPLES_DIR
from panda_tools.processes import Processes


def _run(viewer: str) -> int:
    # The wall clock gives the motion its true pace, if someone watches and the machine keeps up.
    lockstep = viewer == "none" or "PANDA_MUJOCO_EMULATED" in os.environ
    with Processes("demo") as processes:
        print(f"Starting the simulator and the IK node in {processes.namespace}", flush=True)
        if viewer == "none":
            print("To watch in a browser, add: --viewer web", flush=True)
        processes.start("sim_com_node", {"lockstep": lockstep, "viewer": viewer})
        processes.start("trac_ik_py.node")
        if viewer == "web" and sys.stdin.isatty():
            input("Open the address that appears below, then press Enter to start.\n")
        return processes.wait(processes.start(EXAMPLES_DIR / "reach_poses.py"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run demo", description=__doc__)
    parser.add_argument(
        "--viewer",
        choices=["none", "window", "web"],
        default="window" if os.environ.get("DISPLAY") else "none",
        help="default: a window if there is a display",
    )
    try:
        return _run(parser.parse_args().viewer)
    except PandaError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
