"""Each solver's fastest public call, with every conversion kept outside it."""

import io
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pinocchio

from benchmarks.ik.robots import BUDGET, TOLERANCE, Robot
from trac_ik_py import TracIK

OURS, PYTRACIK, TOOLBOX = "trac_ik_py", "pytracik", "Robotics Toolbox"
OPTIK, OPTIK_THREADED = "OptIK, 1 thread", "OptIK, 2 threads"


@dataclass(frozen=True)
class Solver:
    """Only `call(*arguments(pose))` is timed. `answer` turns its result into q, or None."""

    call: Callable[..., Any]
    arguments: Callable[[np.ndarray], tuple]
    answer: Callable[[Any], Sequence[float] | None]
    limit_slack: float = 0.0


def our_solver(robot: Robot, solve_type: str = "speed") -> TracIK:
    return TracIK.from_urdf(robot.urdf, robot.base, robot.tip, BUDGET, TOLERANCE, solve_type)


def ours(robot: Robot, solve_type: str = "speed") -> Solver:
    return Solver(
        our_solver(robot, solve_type).solve,
        lambda pose: (pose, robot.seed),
        lambda result: result.q if result.success else None,
    )


def pytracik(robot: Robot, solve_type: str = "speed") -> Solver:
    import pytracik

    kind = getattr(pytracik.SolveType, solve_type.capitalize())
    solver = pytracik.TRAC_IK(robot.base, robot.tip, robot.urdf, BUDGET, TOLERANCE, kind)
    return Solver(
        pytracik.ik,  # What its Python class calls, after a slow conversion to a quaternion.
        lambda pose: (solver, robot.seed, *pinocchio.SE3ToXYZQUAT(pinocchio.SE3(pose)).tolist()),
        lambda result: result[1:] if result[0] >= 0 else None,
        limit_slack=3e-7,  # It rounds limits to float32, by up to this much at 2π.
    )


def urdf_for_optik(urdf: str) -> str:
    """The same chain without what OptIK misreads: continuous joints, and fixed ones in a row."""
    robot = ElementTree.fromstring(urdf)
    joints = robot.findall("joint")
    carried = pinocchio.SE3.Identity()
    for joint in joints:
        if joint.get("type") == "continuous":
            joint.set("type", "revolute")
            joint.find("limit").attrib.update(lower=str(-2 * np.pi), upper=str(2 * np.pi))
        origin = joint.find("origin").attrib
        xyz, rpy = (np.array(origin.get(key, "0 0 0").split(), float) for key in ("xyz", "rpy"))
        carried *= pinocchio.SE3(pinocchio.rpy.rpyToMatrix(rpy), xyz)
        origin.clear()
        if joint.get("type") != "fixed" or joint is joints[-1]:
            xyz, rpy = carried.translation, pinocchio.rpy.matrixToRpy(carried.rotation)
            origin.update(xyz=" ".join(map(str, xyz)), rpy=" ".join(map(str, rpy)))
            carried = pinocchio.SE3.Identity()
    return ElementTree.tostring(robot, encoding="unicode")


def optik(robot: Robot, threads: int) -> Solver:
    import optik

    with tempfile.NamedTemporaryFile("w", suffix=".urdf") as file:
        file.write(urdf_for_optik(robot.urdf))
        file.flush()
        solver = optik.Robot.from_urdf_file(file.name, robot.base, robot.tip)
    solver.set_parallelism(threads)
    config = optik.SolverConfig("speed", max_time=BUDGET, tol_f=TOLERANCE**2)
    seed = robot.seed.tolist()
    return Solver(
        solver.ik,
        lambda pose: (config, pose.tolist(), seed),
        lambda result: result[0] if result else None,
    )


def toolbox(robot: Robot) -> Solver:
    import roboticstoolbox
    from roboticstoolbox.models.URDF.URDFRobot import URDF_read

    links, *_ = URDF_read(io.StringIO(robot.urdf))
    chain = roboticstoolbox.Robot(links).ets(start=robot.base, end=robot.tip)
    # It has no clock: its default 100 searches of 30 iterations are its budget.
    settings = 30, 100, TOLERANCE**2 / 2, None, True, 0.1
    return Solver(
        chain.ik_LM,
        lambda pose: (np.asfortranarray(pose), robot.seed, *settings),
        lambda result: result.q if result.success else None,
    )


PEERS = {
    PYTRACIK: pytracik,
    OPTIK: partial(optik, threads=1),
    OPTIK_THREADED: partial(optik, threads=2),
    TOOLBOX: toolbox,
}


def missing_peers() -> dict[str, str]:
    """The peers that cannot be imported, each with the cause."""
    missing, robot = {}, Robot("Panda")
    for name, create in PEERS.items():
        try:
            create(robot)
        except ImportError as error:
            missing[name] = f"not measured: {error}; `./run bench` installs it, or says why not"
    return missing
