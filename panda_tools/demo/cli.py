"""A simulated Panda picks up a cube and puts it on a mark, over real ROS 2 nodes."""

import argparse
import contextlib
import os
import sys
from pathlib import Path

from simulation_interfaces.srv import GetEntityState

from panda_control import Panda
from panda_control.client.backends.ros.connection import Connection
from panda_core.errors import PandaError
from panda_core.files import FORCE_HELP
from panda_core.render.film import Film
from panda_tools.demo import placing
from panda_tools.demo.filming import filming
from panda_tools.demo.processes import Processes

_SPEED = 0.5
_EMULATED = "PANDA_MUJOCO_EMULATED" in os.environ
_PATIENCE = 240.0 if _EMULATED else 60.0


def _start_nodes(processes: Processes, viewer: str) -> None:
    print(f"Starting the simulator and the controller in {processes.namespace}", flush=True)
    if viewer == "none":
        print("To watch in a browser, add: --viewer web", flush=True)
    simulator = {
        "model": placing.SCENE,
        "viewer": viewer,
        # The wall clock gives the true pace, if someone watches and the machine keeps up.
        "lockstep": viewer == "none" or _EMULATED,
        "control_period": 0.01 if _EMULATED else 0.001,
    }
    processes.start("sim_com_node", simulator)
    processes.start("panda_control.node")


def _await_simulator(processes: Processes) -> None:
    """A node that fails to start is reported at once."""
    with contextlib.closing(Connection(processes.namespace, _PATIENCE)) as connection:
        client = connection.client(GetEntityState, "sim_com_node/get_entity_state")
        while not connection.spin_until(client.service_is_ready, 0.1):
            processes.check()


def _run(options: argparse.Namespace) -> int:
    if options.video:
        film = Film("the demo", options.video, options.force)
    if options.record:
        from panda_core.bags import NewBag  # Of the extra `report`.
        from panda_tools.demo.recording import recording

        bag = NewBag(options.record)
    with contextlib.ExitStack() as stack:
        processes = stack.enter_context(Processes("demo"))
        _start_nodes(processes, options.viewer)
        _await_simulator(processes)
        arm = stack.enter_context(Panda(processes.namespace, _SPEED, timeout=_PATIENCE))
        arm.world.place(placing.CUBE, cube := placing.cube_for(options.seed))
        if options.viewer == "web" and sys.stdin.isatty():
            input("Open the address above, then press Enter to start.\n")
        if options.video:
            stack.enter_context(filming(processes.namespace, film))
        if options.record:
            stack.enter_context(recording(processes.namespace, bag))
        arm.wait(0.1)  # Until the controller has the arm.
        print("Picking up the cube at x = {:.3f}, y = {:.3f}".format(*cube[:2, 3]), flush=True)
        placing.pick_and_place(arm, cube)

        miss = placing.miss(arm.world.pose(placing.CUBE)[:3, 3])
        print(f"The cube is {miss * 1000:.3f} mm from the mark", flush=True)
        processes.end()  # The recordings finish once the topics are quiet.
    if options.record:
        print(f"Recorded {options.record}. For a report: ./run report {options.record}")
    return 0 if miss <= placing.TOLERANCE else 1


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"must be a whole number from 0, not '{text}'")
    return int(text)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run demo", description=__doc__, allow_abbrev=False)
    parser.add_argument("--seed", type=_seed, default=0, help="places and turns the cube")
    parser.add_argument("--video", type=_path, metavar="FILE", help="a .gif or .mp4 to write")
    parser.add_argument("--force", action="store_true", help=FORCE_HELP)
    parser.add_argument("--record", type=_path, metavar="DIR", help="a ROS 2 bag to write")
    parser.add_argument(
        "--viewer",
        choices=["none", "window", "web"],
        default="window" if os.environ.get("DISPLAY") else "none",
        help="default: a window if there is a display",
    )
    try:
        return _run(parser.parse_args())
    except (PandaError, OSError, ModuleNotFoundError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
