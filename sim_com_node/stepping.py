"""Physics steps that survive a blow on a gripper's fingers.

MuJoCo finds a contact's force from the drag at the start of the step, so a blow gives a resting
finger several m/s. There its cubic drag is a meganewton, which the next step's constraints fight,
and pass on to the arm. The drag itself, integrated exactly, slows a finger from any speed to
0.27 m/s within a millisecond. So each step ends by cutting the fingers' speed to about that.

An MJCF cannot bound a drag. The `discrete` integrator is stable, but lets a carried object slip.
"""

import mujoco
import numpy as np
from mujoco.batch import Batch

from panda_core.arms import find_arms
from panda_core.scene.gripper_fit import GEARBOX_DRAG

TOP_FINGER_SPEED = 0.3  # m/s. The Franka hand's full force reaches 0.22.
# From below this speed and acceleration, nothing gets fast enough for a blow in _CALM_TIME.
_CALM_SPEED, _CALM_ACCELERATION, _CALM_TIME = 1e-3, 1e-2, 0.25
_STEPS_BETWEEN_LOOKS = 50


def dragged_fingers(model: mujoco.MjModel) -> dict[int, float]:
    """The top speed of each degree of freedom of a gripper whose drag is not linear."""
    dofs = [dof for arm in find_arms(model) for dof in arm.dofs[7:].tolist()]
    is_slide = model.jnt_type[model.dof_jntid] == mujoco.mjtJoint.mjJNT_SLIDE.value
    # A hinge's drag tells how far its fingertip is from it.
    levers = np.where(is_slide, 1, (model.dof_dampingpoly[:, 1] / GEARBOX_DRAG) ** 0.25).tolist()
    return {dof: TOP_FINGER_SPEED / levers[dof] for dof in dofs if model.dof_dampingpoly[dof, 1]}


def step_batch(batch: Batch, fingers: dict[int, float], steps: int) -> None:
    """Advance each simulation of a model whose `dragged_fingers` are given.

    MuJoCo takes all the steps at once. Only those that met a blow take them again, one by one.
    """
    if not fingers:
        batch.step(nstep=steps)
        return
    before = batch.state.copy()
    due = batch.time + (steps - 0.5) * batch.model.opt.timestep
    seen = batch.rollout(steps, record=["qvel"])["qvel"]
    is_calm = batch.time > due
    for dof, top in fingers.items():  # Only where the largest calls for it, is each looked at.
        if not np.abs(seen[..., dof]).max() <= top:
            is_calm &= np.abs(seen[..., dof]).max(axis=1) <= top
    if len(ids := np.flatnonzero(~is_calm)):
        batch.state[ids], dofs, tops = before[ids], list(fingers), np.array([*fingers.values()])
        for _ in range(steps):
            batch.step(ids)
            batch.qvel[:, dofs] = batch.qvel[:, dofs].clip(-tops, tops)


class Stepper:
    """Advances `data`. Under RK4 it takes over the fingers' damping in `model`."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model, self._data = model, data
        self._fingers = dragged_fingers(model)
        self._qvel, self._qacc, self._damping = data.qvel, data.qacc, model.dof_damping
        self._speeds = data.qvel.data  # A memoryview reads one number faster than NumPy.
        self._calm_steps = int(_CALM_TIME / model.opt.timestep)
        # RK4 would meet the cubic within the step of the blow, so it gets a linear drag with the
        # same force at the start of each step.
        self._drags: list[tuple[int, float, float, float]] = []
        if model.opt.integrator == mujoco.mjtIntegrator.mjINT_RK4:
            for dof in self._fingers:
                square, cubic = model.dof_dampingpoly[dof]
                self._drags.append((dof, self._damping[dof], square, cubic))
                model.dof_dampingpoly[dof] = 0

    def step(self) -> None:
        speeds = self._speeds
        for dof, linear, square, cubic in self._drags:
            speed = abs(speeds[dof])
            self._damping[dof] = linear + (square + cubic * speed) * speed
        mujoco.mj_step(self._model, self._data)
        for dof, top in self._fingers.items():
            if abs(speeds[dof]) > top:
                speeds[dof] = top if speeds[dof] > 0 else -top

    def run(self, steps: int) -> None:
        """As `step`, `steps` times, but left to MuJoCo's own loop where no blow can come."""
        if not self._fingers:
            mujoco.mj_step(self._model, self._data, steps)
            return
        while steps:
            self.step()  # First, so that the accelerations belong to the present command.
            steps -= 1
            if steps and not self._drags and self._is_calm():
                mujoco.mj_step(self._model, self._data, count := min(steps, self._calm_steps))
            else:
                for _ in range(count := min(steps, _STEPS_BETWEEN_LOOKS)):
                    self.step()
            steps -= count

    def _is_calm(self) -> bool:
        qvel, qacc = self._qvel, self._qacc
        return qvel.dot(qvel) < _CALM_SPEED**2 and qacc.dot(qacc) < _CALM_ACCELERATION**2
