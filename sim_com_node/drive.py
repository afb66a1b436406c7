"""The actuators of one arm, with their own brakes and their own last command.

A model's other actuators, or all of those of another robot, make one more drive.
"""

import math
from typing import NamedTuple

import mujoco
import numpy as np

from panda_core.arms import Arm, driven_joints, subtree
from panda_core.errors import CommandError
from panda_core.model import unknown_name
from sim_com_node.actuators import (
    control_limits,
    controls_from_joint_forces,
    controls_of,
    is_gripper,
    joint_strengths,
)
from sim_com_node.brakes import Brakes
from sim_com_node.gripper_stop import GripperStop


class Share(NamedTuple):
    """A drive's part of a model. `arm` is None for the drive that has the rest."""

    arm: Arm | None
    actuators: list[int]
    grippers: list[int]
    motors: list[int]
    """Those that carry the weight, and are as strong as the brakes."""
    floating: list[int]
    """The bodies with `gravcomp` whose weight bears on the motors."""


def shares(model: mujoco.MjModel, arms: list[Arm]) -> list[Share]:
    left, carried, found = list(range(model.nactuator)), np.zeros(0, int), []
    for arm in [*arms, None]:
        own = [a for a in left if not arm or set(driven_joints(model, a)) & set(arm.joints)]
        left = [actuator for actuator in left if actuator not in own]
        if arm and len(arm.actuators):
            motors, grippers = arm.actuators[:7].tolist(), arm.actuators[7:].tolist()
        else:
            grippers = [actuator for actuator in own if is_gripper(model, actuator)]
            motors = [actuator for actuator in own if actuator not in grippers]
        moved = model.jnt_bodyid[list(joint_strengths(model, motors))].tolist()
        bodies = np.setdiff1d(subtree(model, moved), carried)
        carried = np.r_[carried, bodies]
        if own or arm or not arms:
            floating = bodies[model.body_gravcomp[bodies] != 0].tolist()
            found.append(Share(arm, own, grippers, motors, floating))
    return found


class Drive:
    """`is_silent` while no command is in force. Times are the simulator's, in nanoseconds."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, share: Share) -> None:
        self.arm = share.arm
        self.controls = np.array(controls_of(model, share.actuators), int)
        self.brakes = Brakes(model, data, joint_strengths(model, share.motors))
        self.gripper_stop = GripperStop(model, data, share.grippers, share.arm)
        self.gravity_to_controls = controls_from_joint_forces(model, share.motors)[self.controls]
        self._ctrl = data.ctrl
        self._braked_controls = np.setdiff1d(self.controls, controls_of(model, share.grippers))
        self._gravcomp, self._floating = model.body_gravcomp, share.floating
        self._own_gravcomp = self._gravcomp[self._floating]
        self.is_silent, self.commanded_ns = True, -math.inf
        self.adds_gravity = self._includes_gravity = False

    def reset(self) -> None:
        self.brakes.open()
        self.brakes.close()
        self.gripper_stop.release()
        self._suspend_gravcomp(False)
        self.is_silent, self.commanded_ns, self.adds_gravity = True, -math.inf, False

    def take_over(self, old: "Drive") -> None:
        """Go on as the drive of the same actuators did in the model before."""
        self.is_silent, self.commanded_ns = old.is_silent, old.commanded_ns
        self.adds_gravity = old.adds_gravity
        self._suspend_gravcomp(old._includes_gravity)
        self.brakes.open()
        if old.brakes.closed:
            self.brakes.close()
        if old.is_silent and old.commanded_ns > -math.inf:
            self.gripper_stop.engage()

    def obey(self, answered_ns: int, braked: bool, includes_gravity: bool, adds: bool) -> None:
        """All that a command does, but for its values."""
        if self.is_silent:
            self.is_silent = False
            self.gripper_stop.release()
        if self._includes_gravity != includes_gravity:
            self._suspend_gravcomp(includes_gravity)
        if self.brakes.closed != braked:
            self.brakes.close() if braked else self.brakes.open()
        self.commanded_ns, self.adds_gravity = answered_ns, adds

    def hold(self) -> None:
        self._ctrl[self._braked_controls] = 0
        if not self.brakes.closed:
            self.brakes.close()

    def time_out(self) -> None:
        self.is_silent = True
        self.hold()
        self.gripper_stop.engage()

    def _suspend_gravcomp(self, suspended: bool) -> None:
        """A model's own must not carry a weight that the command carries too."""
        self._gravcomp[self._floating] = 0 if suspended else self._own_gravcomp
        self._includes_gravity = suspended


class Route(NamedTuple):
    controls: slice | np.ndarray
    lower: list[float]
    upper: list[float]
    drives: list[Drive]
    spare: list[int]
    """Controls of further actuators on an arm's joints, which that arm's command sets to zero."""


class Routes(dict[tuple[str, int], Route]):
    """The controls that a command goes to, by the arm that it names and by its length.

    No name means the whole model, or a single arm if the length is that arm's.
    """

    def __init__(self, model: mujoco.MjModel, drives: list[Drive]) -> None:
        lower, upper = control_limits(model)
        arms = [(drive.arm, drive) for drive in drives if drive.arm]
        for arm, drive in arms:
            if own := controls_of(model, arm.actuators.tolist()):
                spare = [index for index in drive.controls.tolist() if index not in own]
                route = Route(
                    np.array(own), lower[own].tolist(), upper[own].tolist(), [drive], spare
                )
                for name in [arm.name, ""] if len(arms) == 1 else [arm.name]:
                    self[name, len(own)] = route
        self["", model.nu] = Route(slice(None), lower.tolist(), upper.tolist(), drives, [])

    def __missing__(self, key: tuple[str, int]) -> Route:
        arm, length = key
        lengths = sorted(count for name, count in self if name == arm)
        if not lengths:
            raise CommandError(unknown_name("arm", arm, [name for name, _ in self if name]))
        alone = f" (or {lengths[0]} for the arm alone)" if lengths[1:] else ""
        raise CommandError(
            f"a command needs {lengths[-1]} values, one for each actuator{alone}, "
            f"but this has {length}"
        )
