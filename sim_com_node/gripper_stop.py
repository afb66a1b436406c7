"""What a gripper does when commands stop: a grasp keeps its force, and free fingers stop.

The last force stays on. Whenever the fingers have travelled a little under it, they must all be
pressing on something. If not, the force goes to zero and friction holds them. So they also stop
when the object is taken away, and a new controller never takes a mere motion for a grasp.
A suction cup keeps its vacuum if that is on, whether it holds anything or not.
"""

import mujoco
import numpy as np

from panda_core.arms import Arm, subtree
from panda_core.cup import SWITCH
from sim_com_node.actuators import controls_of, joint_strengths
from sim_com_node.brakes import Friction
from sim_com_node.forces import contact_forces

_SLACK = {int(mujoco.mjtJoint.mjJNT_SLIDE): 0.0002, int(mujoco.mjtJoint.mjJNT_HINGE): 0.005}
_LEAST_RESISTANCE = 0.1  # Of a finger's motor force. Low, as dropping an object is the worse error.


class _Motor:
    """One actuator of a gripper, with its joints."""

    def __init__(self, model: mujoco.MjModel, actuator: int) -> None:
        strengths = joint_strengths(model, [actuator])
        joints = [joint for joint in strengths if model.jnt_type[joint] in _SLACK]
        self.controls = controls_of(model, [actuator])
        self.dofs = model.jnt_dofadr[joints]
        self.friction = Friction(model, strengths)
        self.slacks = {int(model.jnt_qposadr[j]): _SLACK[model.jnt_type[j]] for j in joints}
        self.bounds: list[tuple[int, float, float]] = []

    def anchor(self, qpos: memoryview) -> None:
        self.bounds = [(i, qpos[i] - slack, qpos[i] + slack) for i, slack in self.slacks.items()]

    def is_pressing(self, model: mujoco.MjModel, data: mujoco.MjData) -> bool:
        """With no `Gripper` to say more, each driven joint counts as a finger."""
        force = data.qfrc_actuator[self.dofs]
        resistance = -contact_forces(model, data)[self.dofs]
        return bool((resistance * force > _LEAST_RESISTANCE * force**2).all())


class _Fingers(_Motor):
    """An arm's. A linkage may bring the motor's force to a finger that has no driven joint."""

    def __init__(self, model: mujoco.MjModel, arm: Arm) -> None:
        super().__init__(model, arm.actuators[7])
        assert arm.gripper
        self._gripper, self._qpos, self._dofs = arm.gripper, arm.qpos[7:], arm.dofs[7:]
        moved = [subtree(model, [body]) for body in model.jnt_bodyid[arm.joints[7:]]]
        sides = np.array([[np.isin(pad, each).any() for each in moved] for pad in arm.gripper.pads])
        self._sides = sides[sides.any(axis=1)]  # The joints that carry each finger that moves.

    def is_pressing(self, model: mujoco.MjModel, data: mujoco.MjData) -> bool:
        """By the work that the motor with its springs, and the contacts, would do on the way."""
        way = self._gripper.way_to_open(data.qpos[self._qpos])
        work = (data.qfrc_actuator + data.qfrc_spring)[self._dofs] @ way / len(self._sides)
        resistance = self._sides @ (-contact_forces(model, data)[self._dofs] * way)
        return bool((resistance * work > _LEAST_RESISTANCE * work**2).all())


class _Vacuum(_Motor):
    def is_pressing(self, model: mujoco.MjModel, data: mujoco.MjData) -> bool:
        (plunger,) = self.slacks
        return bool(data.qpos[plunger] < SWITCH and data.ctrl[self.controls[0]] < 0)


def _motor(model: mujoco.MjModel, actuator: int, arm: Arm | None) -> _Motor:
    if not (arm and arm.gripper and actuator in arm.actuators):
        return _Motor(model, actuator)
    return _Vacuum(model, actuator) if arm.gripper.cup else _Fingers(model, arm)


class GripperStop:
    """`watched` holds the motors that still have their last force."""

    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, actuators: list[int], arm: Arm | None
    ) -> None:
        self._model, self._data, self._qpos = model, data, data.qpos.data
        self._motors = [_motor(model, actuator, arm) for actuator in actuators]
        self.watched: list[_Motor] = []

    def engage(self) -> None:
        self.watched = list(self._motors)
        for motor in self._motors:
            motor.anchor(self._qpos)

    def release(self) -> None:
        self.watched = []
        for motor in self._motors:
            motor.friction.release()

    def check(self) -> None:
        """To be called after each physics step while anything is `watched`."""
        qpos = self._qpos
        for motor in tuple(self.watched):
            if all(low <= qpos[i] <= high for i, low, high in motor.bounds):
                continue
            if motor.is_pressing(self._model, self._data):
                motor.anchor(qpos)
            else:
                self._data.ctrl[motor.controls] = 0
                motor.friction.apply()
                self.watched.remove(motor)
