"""Turns actions into motor torques, by `controller_node`'s laws and on its idea of the arm."""

import numpy as np

from panda_control.controller.grip_control import GripControl
from panda_control.laws import LAWS, CartesianImpedance, Law, limits
from panda_control.laws.friction_aid import friction_aid
from panda_control.laws.hybrid import HybridImpedance
from panda_control.laws.joint_target import JointTargetImpedance
from panda_control.settings import ControllerSettings
from panda_core.gripper import Gripper
from panda_core.many_dynamics import ManyDynamics
from panda_core.robot import READY
from panda_envs.actions import ActionTargets, hand_switch
from panda_envs.schema import Schema
from panda_envs.task import State

_BRISK_GAINS = ControllerSettings(max_linear_speed=0.5, max_angular_speed=2.0)
_CONTROLLERS_PERIOD = 0.001


class Actuation:
    """`is_steady` tells whether the torques stay the same from one action to the next."""

    def __init__(self, schema: Schema, arms: ManyDynamics, adds_gravity: bool = False) -> None:
        count, down = len(arms.tcp()[1]), arms.tcp()[1][0]
        self.arms, self.targets = arms, ActionTargets(schema, arms.robot, down, count)
        self._is_direct, self._adds_gravity = schema.action == "torque", adds_gravity
        self.is_steady = self._is_direct and not adds_gravity
        self._is_controller = schema.runs_the_controller
        self._desired, self._limits = np.zeros((3, count, 7)), limits.HardLimits(arms.robot)
        self._wanted, self._torques, self._last_dq = (np.zeros((count, 7)) for _ in range(3))
        self._law = _law_for(schema, arms, np.tile(READY, (count, 1)))
        self._aid = friction_aid(arms.own_model) if self._is_controller else None

    def reset(self, ids: np.ndarray, state: State) -> np.ndarray:
        """Start some arms at rest. It returns their holding torques."""
        start = state.q if self._is_controller else np.broadcast_to(READY, state.q.shape)
        self._law.restart(ids, self.arms.update(state.q), start)
        self._torques[ids], self._last_dq[ids] = self.arms.bias()[ids], state.dq[ids]
        self.targets.reset(ids, state)
        return self._torques[ids]

    def aim(self, actions: np.ndarray, state: State) -> None:
        if self._is_direct:
            self._wanted = actions[:, :7] * self.arms.robot.torque
            return
        targets, law = self.targets, self._law
        targets.take(actions, state)
        if isinstance(law, CartesianImpedance):
            law.target = targets.target, targets.rotation
        elif isinstance(law, JointTargetImpedance | HybridImpedance):
            law.target = targets.target
        else:
            self._desired[0] = targets.target

    def lateness(self, dt: float) -> float:
        """The seconds from an action to the first torques for it, if they are each held `dt`."""
        if self._is_direct or not self._is_controller:
            return 0.0
        # The controller has answered a state before a policy can. And a law's set-point goes the
        # way of a whole period at once, which it must do later to be where the controller's is.
        return _CONTROLLERS_PERIOD + self._lead(dt) * (not isinstance(self._law, HybridImpedance))

    def _lead(self, dt: float) -> float:
        """The controller answers each millisecond. Its answer this far on is about their mean."""
        return max(dt - _CONTROLLERS_PERIOD, 0) / 2 if self._is_controller else 0.0

    def torques(self, q: np.ndarray, dq: np.ndarray, dt: float) -> np.ndarray:
        """Those to hold for `dt` seconds."""
        if self._is_direct:
            return self._wanted + self.arms.update(q).bias() if self._adds_gravity else self._wanted
        if lead := self._lead(dt):
            last, self._last_dq = self._last_dq, dq
            q, dq = q + lead * dq, dq + lead / dt * (dq - last)
        wanted = self._law.torque(self.arms.update(q, dq), q, dq, self._desired, dt)
        if self._aid:
            wanted = wanted + self._aid(dq)
        before, self._torques = self._torques, self._limits.torque(wanted, self._torques, dt)
        return self._limits.torque(wanted, before, dt - lead) if lead else self._torques


def _law_for(schema: Schema, arms: ManyDynamics, start: np.ndarray) -> Law:
    gains = ControllerSettings() if schema.runs_the_controller else _BRISK_GAINS
    if schema.is_cartesian:
        return CartesianImpedance(arms, gains, start)
    if schema.action == "droid":
        return HybridImpedance(arms, gains, start)
    kind = JointTargetImpedance if schema.runs_the_controller else LAWS["tracking"]
    return kind(arms, gains, start)


class Grips:
    """The controller's `GripControl` for each of many grippers, which start open."""

    def __init__(self, gripper: Gripper, count: int) -> None:
        self._gripper = gripper
        self._switches = [hand_switch(gripper) for _ in range(count)]
        self._controls = [GripControl(gripper, gripper.widest / 2, 0) for _ in range(count)]

    def reset(self, ids: np.ndarray, widths: np.ndarray) -> None:
        for index in ids.tolist():
            self._switches[index] = hand_switch(self._gripper)
            self._controls[index] = GripControl(self._gripper, widths[index] / 2, 0)

    def aim(self, wishes: np.ndarray) -> None:
        for switch, control, wish in zip(
            self._switches, self._controls, wishes.tolist(), strict=True
        ):
            if grip := switch.grip(0, wish):
                control.start(grip)

    def controls(self, positions: np.ndarray, velocities: np.ndarray, dt: float) -> np.ndarray:
        rows = zip(self._controls, positions, velocities, strict=True)
        return np.array([control.control(q, dq, dt) for control, q, dq in rows])
