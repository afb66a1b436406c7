"""Joint brakes: friction brings the arm to rest, then a constraint holds it there.

Friction alone would creep, since MuJoCo's is soft. The constraint alone would stop a moving arm
within two steps and throw the object out of its hand.
"""

import mujoco
import numpy as np

from panda_core.model import scalar_joints

_REST_SPEED = 0.01
_LONGEST_STOP = 0.5  # Seconds. A brake too weak for its load locks after this.
_STIFF_IMPEDANCE = 0.9999, 0.9999, 0.001, 0.5, 2


def _lock_name(joint: int) -> str:
    return f"sim_com_node/brake{joint}"


def _lockable(model: mujoco.MjModel, joints: list[int]) -> np.ndarray:
    return np.intersect1d(joints, scalar_joints(model)).astype(int)


def add_brakes(spec: mujoco.MjSpec, model: mujoco.MjModel, joints: list[int]) -> None:
    """Add to `spec`, of which `model` is the compiled form, one open lock for each of `joints`."""
    for joint in _lockable(model, joints):
        spec.add_equality(
            name=_lock_name(joint),
            type=mujoco.mjtEq.mjEQ_JOINT,
            objtype=mujoco.mjtObj.mjOBJ_JOINT,
            name1=model.joint(joint).name,
            active=False,
            solref=(2 * spec.option.timestep, 1),
            solimp=_STIFF_IMPEDANCE,
        )


def make_friction_stick(model: mujoco.MjModel, dofs: np.ndarray) -> None:
    """Make the dry friction of some joints as hard as MuJoCo can, so that they hardly creep."""
    model.dof_solref[dofs] = 2 * model.opt.timestep, 1
    model.dof_solimp[dofs] = _STIFF_IMPEDANCE


class Friction:
    """Dry friction that can be put on some joints. `strengths` has its force for each joint."""

    def __init__(self, model: mujoco.MjModel, strengths: dict[int, float]) -> None:
        self._model = model
        self.dofs = np.flatnonzero(np.isin(model.dof_jntid, list(strengths)))
        self._strength = np.array([strengths[joint] for joint in model.dof_jntid[self.dofs]])
        self._fields = model.dof_frictionloss, model.dof_solref, model.dof_solimp
        self._own = [field[self.dofs] for field in self._fields]

    def apply(self) -> None:
        self._model.dof_frictionloss[self.dofs] += self._strength
        make_friction_stick(self._model, self.dofs)

    def release(self) -> None:
        for field, own in zip(self._fields, self._own, strict=True):
            field[self.dofs] = own


class Brakes:
    """The brakes of a model that `add_brakes` prepared. `strengths` has each joint's force."""

    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, strengths: dict[int, float]
    ) -> None:
        self._model, self._data = model, data
        joints = _lockable(model, list(strengths))
        self._locks = [model.equality(_lock_name(joint)).id for joint in joints]
        self._positions = model.jnt_qposadr[joints]
        self._friction = Friction(model, strengths)
        self._closed_at = 0.0
        self.closed = False
        self.slipping = False

    def close(self) -> None:
        self._friction.apply()
        self._closed_at = self._data.time
        self.closed = self.slipping = True
        self.lock_at_rest()

    def lock_at_rest(self) -> None:
        """To be called after each step while `slipping`."""
        model, data = self._model, self._data
        at_rest = np.all(np.abs(data.qvel[self._friction.dofs]) < _REST_SPEED)
        if at_rest or data.time - self._closed_at >= _LONGEST_STOP:
            model.eq_data[self._locks, 0] = (data.qpos - model.qpos0)[self._positions]
            data.eq_active[self._locks] = True
            self.slipping = False

    def follow(self, is_moved: np.ndarray) -> None:
        """Hold each joint that was put elsewhere in its new place. `is_moved` is for all `qpos`."""
        moved = is_moved[self._positions]
        places = (self._data.qpos - self._model.qpos0)[self._positions]
        self._model.eq_data[np.array(self._locks, int)[moved], 0] = places[moved]

    def open(self) -> None:
        self._friction.release()
        self._data.eq_active[self._locks] = False
        self.closed = self.slipping = False
