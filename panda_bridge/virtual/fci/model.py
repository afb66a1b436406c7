"""The arm's model as `loadModel` wants it: a URDF, a native library, or both.

Neither has the tool, whose mass is in the robot's state.
"""

import functools
import logging
import platform
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from panda_core.arms import subtree
from panda_core.description import add_inertial, add_origin
from panda_core.dynamics import Dynamics
from panda_core.errors import ModelError
from panda_core.files import scratch_folder
from panda_core.model import start_of
from panda_core.robot import FLANGE_OFFSET, Robot
from panda_core.scene.mjcf import add_element
from panda_core.spatial import pose_from, rotation_from_quaternion

_SOURCE = Path(__file__).with_name("model.c")
_FLANGE = pose_from((0, 0, FLANGE_OFFSET))
_LINUX = 0
# In the order of the wire: the machine's own name, and its cross compiler's.
_ARCHITECTURES = (
    ("x86_64", "x86_64-linux-gnu"),
    ("i686", "i686-linux-gnu"),
    ("armv7l", "arm-linux-gnueabihf"),
    ("aarch64", "aarch64-linux-gnu"),
)


def tool_of(arm: Dynamics) -> tuple[float, np.ndarray, np.ndarray]:
    """The mass of all that is on the flange, its centre, and its inertia in the flange's axes."""
    model, data = arm.model, start_of(arm.model)
    link = data.body(f"{arm.arm.prefix}link7")
    bodies, flange = subtree(model, [link.id])[1:], pose_from(link.xpos, link.xquat) @ _FLANGE
    masses, axes = model.body_mass[bodies], flange[:3, :3]
    centers, turns = (data.xipos[bodies] - flange[:3, 3]) @ axes, data.ximat[bodies]
    center = masses @ centers / (masses.sum() or 1)
    inertia = np.zeros((3, 3))
    for body, mass, apart, turn in zip(bodies, masses, centers - center, turns, strict=True):
        own = axes.T @ turn.reshape(3, 3)
        inertia += own * model.body_inertia[body] @ own.T
        inertia += mass * (apart @ apart * np.eye(3) - np.outer(apart, apart))
    return masses.sum(), center, inertia


class ModelFiles:
    """`arm` must have no payload yet."""

    def __init__(self, arm: Dynamics, robots: Iterable[Robot]) -> None:
        links = [arm.model.body(f"{arm.arm.prefix}link{number}") for number in range(1, 8)]
        self.urdfs, rows = {robot: _urdf(links, robot) for robot in robots}, []
        for link in links:
            origin, turn = pose_from(link.pos, link.quat), rotation_from_quaternion(link.iquat)
            inertia = turn * link.inertia @ turn.T
            rows.append(np.concatenate([origin.T, link.mass, link.ipos, inertia], axis=None))
        self._numbers = ",".join(map(repr, np.ravel(rows).tolist()))

    def prepare(self) -> None:
        """Compile for this machine now, so that no client has to wait for that."""
        machines = [machine for machine, _ in _ARCHITECTURES]
        try:
            if platform.machine() in machines:
                self.library(machines.index(platform.machine()), _LINUX)
        except ModelError as error:
            logging.getLogger("panda-fci").warning(
                "loadModel will fail before protocol 10: %s", error
            )

    def library(self, architecture: int, system: int) -> bytes:
        if system != _LINUX or architecture >= len(_ARCHITECTURES):
            raise ModelError("the model is compiled only for Linux, on x86 or Arm")
        machine, target = _ARCHITECTURES[architecture]
        is_own = (machine, "Linux") == (platform.machine(), platform.system())
        return _compile("cc" if is_own else f"{target}-gcc", self._numbers)


@functools.cache
def _compile(compiler: str, links: str) -> bytes:
    options = "-shared", "-fPIC", "-O1", "-s", f"-DFLANGE={FLANGE_OFFSET}", f"-DLINKS={links}"
    with scratch_folder() as folder:
        library = folder / "model.so"
        try:
            subprocess.run([compiler, *options, str(_SOURCE), "-lm", "-o", library], check=True)
        except (OSError, subprocess.CalledProcessError):
            raise ModelError(f"the model library needs a working C compiler, {compiler}") from None
        return library.read_bytes()


def _urdf(links: list[Any], robot: Robot) -> bytes:
    urdf = Element("robot", name=robot.name)
    SubElement(urdf, "link", name="link0")
    for index, link in enumerate(links):
        add_inertial(SubElement(urdf, "link", name=f"link{index + 1}"), link)
        joint = _add_joint(urdf, index + 1, "revolute", pose_from(link.pos, link.quat))
        _add_limits(joint, robot, index)
    SubElement(urdf, "link", name="link8")
    _add_joint(urdf, 8, "fixed", _FLANGE)
    return tostring(urdf)


def _add_joint(urdf: Element, number: int, kind: str, origin: np.ndarray) -> Element:
    joint = SubElement(urdf, "joint", name=f"joint{number}", type=kind)
    SubElement(joint, "parent", link=f"link{number - 1}")
    SubElement(joint, "child", link=f"link{number}")
    add_origin(joint, origin)
    return joint


def _add_limits(joint: Element, robot: Robot, index: int) -> None:
    add_element(joint, "axis", xyz=(0, 0, 1))
    limits = {"velocity": robot.velocity[index], "effort": robot.torque[index]}
    add_element(joint, "limit", lower=robot.lower[index], upper=robot.upper[index], **limits)
    for approach in robot.approaches:
        add_element(
            joint,
            "position_based_velocity_limits",
            deceleration_limit=approach.deceleration[index],
            velocity_offset=approach.offset[index],
        )
