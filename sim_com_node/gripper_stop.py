"""What a gripper does when commands stop: a grasp keeps its force, and free fingers stop.

The last force stays on. Whenever the fingers have travelled a little under it, they must all be
pressing on something. If not, the force goes to zero and friction holds them. So they also stop
when the object is taken away, and a new controller never takes a mere motion for a grasp.
"""

import mujoco

from sim_com_node.actuators import controls_of, joint_strengths
from sim_com_node.brakes import Friction
from sim_com_node.forces import outer_constraint_forces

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


class GripperStop:
    """`watched` holds the motors that still have their last force."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, actuators: list[int]) -> None:
        self._model, self._data, self._qpos = model, data, data.qpos.data
        self._motors = [_Motor(model, actuator) for actuator in actuators]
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
            if self._is_pressing(motor):
                motor.anchor(qpos)
            else:
                self._data.ctrl[motor.controls] = 0
                motor.friction.apply()
                self.watched.remove(motor)

    def _is_pressing(self, motor: _Motor) -> bool:
        force = self._data.qfrc_actuator[motor.dofs]
        resistance = -outer_constraint_forces(self._model, self._data)[motor.dofs]
        return bool((resistance * force > _LEAST_RESISTANCE * force**2).all())
