"""A suction cup's seal: a weld to what the lip lies on, and a stop half way for the plunger.

MuJoCo's own adhesion pulls at any contact, even over an edge, and nothing shows when it holds.
"""

import math
from typing import NamedTuple

import mujoco
import numpy as np

from panda_core.arms import Arm
from panda_core.cup import NEAR, SEALED, SEALS, SWITCH, Fit, Touch
from panda_core.spatial import quaternion_of

MODEL_FIELDS = "eq_obj2id", "eq_data", "eq_solimp", "jnt_range"
_TIME_CONSTANT = 0.01
_STRETCH, _BEND = 0.0005, 0.02  # Metres and radians by which the rubber gives before it lets go.
_IMPEDANCES = 0.5, 0.9999
_POSE, _TORQUE_SCALE = slice(10), 10  # Within a weld's data.
_ARRIVING = 0.001  # m/s.
_MOVED_OFF = 0.004  # Metres at the lip. What is put this far from its place has left the cup.


def _weld_name(arm: Arm) -> str:
    return f"sim_com_node/{arm.prefix}seal"


def add_seals(spec: mujoco.MjSpec, model: mujoco.MjModel, arms: list[Arm]) -> None:
    """Add to `spec`, of which `model` is the compiled form, one open weld for each cup."""
    for arm in arms:
        if arm.gripper and arm.gripper.cup:
            spec.add_equality(
                name=_weld_name(arm),
                type=mujoco.mjtEq.mjEQ_WELD,
                objtype=mujoco.mjtObj.mjOBJ_BODY,
                name1=model.body(arm.gripper.pads[0][0]).name,
                active=False,
                solref=(max(_TIME_CONSTANT, 4 * spec.option.timestep), 1),
            )


class Memory(NamedTuple):
    """What a seal knows besides the model and its data."""

    held: int | None = None
    is_torn: bool = False
    """A seal that was torn off does not form again until the lip has left the surface."""
    last_gap: float = math.inf


class Seal:
    """That of an arm's cup, in a model that `add_seals` prepared. It writes to `MODEL_FIELDS`."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, arm: Arm) -> None:
        assert arm.gripper
        assert arm.gripper.cup
        self._model, self._data, self._weld = model, data, model.equality(_weld_name(arm)).id
        self._cup, self._body = arm.gripper.cup, int(arm.gripper.pads[0][0])
        self._joint, self._plunger, self._dof = arm.joints[7], int(arm.qpos[7]), arm.dofs[7]
        self.memory = Memory()

    def release(self, is_torn: bool = False) -> None:
        self._data.eq_active[self._weld] = False
        self._model.jnt_range[self._joint, 0] = 0
        self.memory = Memory(is_torn=is_torn)

    def check(self, seconds: float) -> None:
        """`data` must have its poses and forces. `seconds` have passed since the last check."""
        held, is_torn, _ = self.memory
        if self._data.qpos[self._plunger] > SWITCH:
            if held is not None or is_torn:
                self.release()
        elif held is not None:
            load = self._weld_load(held)
            # What was sealed under pressure keeps pushing on the cup, against the weld.
            if not (self._bears(load) or self._bears(load + self._contact_load(held))):
                self.release(is_torn=True)
        elif is_torn:
            self.memory = Memory(is_torn=bool(self._touch(NEAR)))
        else:
            self._try_to_seal(seconds)

    def follow(self) -> None:
        """Let go of a body that was put elsewhere, or from which the arm was."""
        if (held := self.memory.held) is not None:
            mujoco.mj_kinematics(self._model, self._data)
            now, sealed = self._pose_of(held), self._model.eq_data[self._weld]
            turn = 2 * math.acos(min(abs(now[6:10] @ sealed[6:10]), 1))
            if math.dist(now[:3], sealed[:3]) + turn * self._cup.radius > _MOVED_OFF:
                self.release()
        self._data.eq_active[self._weld] = self.memory.held is not None

    def take_over(self, old: "Seal") -> None:
        """Go on as the same cup's did in the model before. `data` must have the bodies' poses."""
        self.release()
        self.memory = old.memory._replace(held=None)
        # It is found by its place, since the bodies have new indices and may have no names.
        if old.memory.held is not None and (touch := self._touch(NEAR)):
            self._hold(touch.body, old._model.eq_data[old._weld, _POSE])
            self.follow()

    def _touch(self, fit: Fit) -> Touch | None:
        return self._cup.touch(self._model, self._data, self._body, fit)

    def _try_to_seal(self, seconds: float) -> None:
        data, last_gap = self._data, self.memory.last_gap
        if not (touch := self._touch(SEALS)):
            self.memory = Memory()
        elif touch.gap > 0 and last_gap - touch.gap > _ARRIVING * seconds:
            # A weld that closed on the way in would press the object down for the rest of it.
            self.memory = Memory(last_gap=touch.gap)
        else:
            self._hold(touch.body, self._pose_of(touch.body))
            if data.qpos[self._plunger] < SEALED:
                data.qpos[self._plunger], data.qvel[self._dof] = SEALED, 0

    def _hold(self, body: int, pose: np.ndarray) -> None:
        model, self.memory = self._model, Memory(held=body)
        model.eq_obj2id[self._weld], model.eq_data[self._weld, _POSE] = body, pose
        self._make_like_rubber(body)
        model.jnt_range[self._joint, 0] = SEALED
        self._data.eq_active[self._weld] = True

    def _make_like_rubber(self, body: int) -> None:
        """A weld's stiffness grows with the masses, so any creep would tear it off a table."""
        model, cup, weld = self._model, self._cup, self._weld
        linear, angular = model.body_invweight0[[self._body, body]].sum(axis=0)
        force = cup.holding_force * model.eq_solref[weld, 0] ** 2
        impedance = np.clip(1 - _STRETCH / (force * linear), *_IMPEDANCES)
        model.eq_solimp[weld, :2] = impedance
        share = (1 - impedance) * angular * force * cup.radius / _BEND
        model.eq_data[weld, _TORQUE_SCALE] = 2 * math.sqrt(share)

    def _pose_of(self, body: int) -> np.ndarray:
        """As a weld's data has it: the lip's centre in both bodies' frames, and their turn."""
        data, (center, _) = self._data, self._cup.lip_in_world(self._data, self._body)
        own, other = data.xmat[[self._body, body]].reshape(2, 3, 3)
        anchors = (center - data.xpos[body]) @ other, self._cup.lip[:3, 3]
        return np.concatenate([*anchors, quaternion_of(own.T @ other)])

    def _bears(self, load: np.ndarray) -> bool:
        """`load` is the force and the moment on the cup, (2, 3), at the lip and in world axes."""
        return self._cup.bears(*load @ self._cup.lip_in_world(self._data, self._body)[1])

    def _weld_load(self, held: int) -> np.ndarray:
        data, load = self._data, np.zeros((2, 3))
        # There are no rows if the model has turned equalities off.
        if len(rows := data.efc_force[: data.ne][data.efc_id[: data.ne] == self._weld]):
            scale = self._model.eq_data[self._weld, _TORQUE_SCALE] / 2
            load[:] = rows[:3], scale * data.xmat[held].reshape(3, 3) @ rows[3:]
        return load

    def _contact_load(self, held: int) -> np.ndarray:
        model, data, load, own = self._model, self._data, np.zeros((2, 3)), np.empty(6)
        center, _ = self._cup.lip_in_world(data, self._body)
        pair = model.body_weldid[[held, self._body]].tolist()
        for index, contact in enumerate(data.contact):
            bodies = model.body_weldid[model.geom_bodyid[contact.geom]].tolist()
            if bodies in (pair, pair[::-1]):
                mujoco.mj_contactForce(model, data, index, own)  # On the second of its bodies.
                force, moment = own.reshape(2, 3) @ contact.frame.reshape(3, 3)
                moment = moment + np.cross(contact.pos - center, force)
                load += np.array([force, moment]) * (1 if bodies == pair else -1)
        return load
