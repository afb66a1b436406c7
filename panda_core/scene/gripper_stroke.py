"""Finds out what a gripper does, by driving a copy of it through its whole travel."""

import copy
from typing import NamedTuple

import mujoco
import numpy as np

from panda_core.errors import ModelError
from panda_core.gripper import Stroke

_ROWS = 33
_FORCE, _DAMPING = 40.0, 400.0  # N and N·s/m at a fingertip, which make for about 0.05 m/s.
_STRONGER, _STRONGEST = 1.5, 470.0  # For one with springs: a factor, and N if it has no limit.
_TIMESTEP, _STRIDE, _LONGEST = 0.002, 4, 2000  # Seconds, steps in a sample, and samples.
_STALLED = 2e-6  # Metres in a sample.
_LEAST_TRAVEL = 0.001
_TIPS = 0.6  # A shape that goes this share of the farthest way is part of a fingertip.
_TOUCHING = 0.001
_FAR = 1.0
_DEEPEST_TCP = 0.015  # Metres from the fingers' ends, so that they can take a thing from a table.


class Mechanism(NamedTuple):
    """A gripper's parts in a model. `drive` and `levers` have a value for each of `joints`.

    `drive` is the joint force for a control of 1, and `levers` about the metres that a fingertip
    goes for each unit of the joint. `flange` is the body that carries it, along whose z it points.
    """

    actuator: int
    joints: np.ndarray
    drive: np.ndarray
    levers: np.ndarray
    bodies: np.ndarray
    flange: int


class Findings(NamedTuple):
    """`stroke` is for the actuator's gear times `gearing`. `tcp` is in the flange body's frame.

    `rates` is how fast each joint goes for half the gap, in the middle of the stroke.
    """

    stroke: Stroke
    gearing: float
    rates: np.ndarray
    mass: float
    damping: float
    sides: list[np.ndarray]
    tips: np.ndarray
    tcp: np.ndarray


def examine(model: mujoco.MjModel, parts: Mechanism) -> Findings:
    """A ModelError says why this is no gripper."""
    bench = _Bench(model, parts)
    path = bench.travel()
    tips, axis, sides = bench.fingers(path)
    if (bench.centers(path[-1])[tips[1]] - bench.centers(path[0])[tips[1]]).mean(0) @ axis < 0:
        path = path[::-1]  # From closed to open.
    path, pair = bench.until_touch(path, tips)
    points, narrowest, center = bench.gap_points(path, pair, axis)
    postures = _resampled(path, path @ parts.drive)
    gaps, slopes = map(np.array, zip(*(bench.gap(q, points, axis) for q in postures), strict=True))
    gaps += narrowest - gaps[0]
    if not (np.diff(gaps) > 0).all() or gaps[-1] - gaps[0] < _LEAST_TRAVEL:
        raise ModelError(
            "its fingertips do not go steadily apart over its travel; check its ranges"
        )

    rates = np.gradient(postures, gaps / 2, axis=0)  # Of each joint, for half the gap.
    leverage = 1 / (rates @ parts.drive)
    gearing = leverage[_ROWS // 2]
    springs, masses = zip(*map(bench.springs_and_mass, postures, rates), strict=True)
    dofs, leverage = model.jnt_dofadr[parts.joints], leverage / gearing
    stroke = Stroke(gaps, postures, slopes, leverage, -np.array(springs) * leverage)
    z = np.array([0.0, 0, 1])
    tcp = np.eye(4)
    tcp[:3] = np.c_[np.cross(axis, z), axis, z, center]
    return Findings(
        stroke,
        gearing,
        rates[_ROWS // 2],
        min(masses),
        float((rates**2 @ model.dof_damping[dofs]).mean()),
        sides,
        np.concatenate(tips),
        tcp,
    )


def _resampled(path: np.ndarray, along: np.ndarray) -> np.ndarray:
    along = np.maximum.accumulate((along - along[0]) / (along[-1] - along[0]))
    return np.array([np.interp(np.linspace(0, 1, _ROWS), along, column) for column in path.T]).T


class _Bench:
    """The gripper alone, with no gravity or contact. Points are in the flange body's frame."""

    def __init__(self, model: mujoco.MjModel, parts: Mechanism) -> None:
        self._model, self._parts, self._data = model, parts, mujoco.MjData(model)
        self._qpos, self._dofs = model.jnt_qposadr[parts.joints], model.jnt_dofadr[parts.joints]
        mujoco.mj_kinematics(model, self._data)
        flange = self._data.body(parts.flange)
        self._origin, self._axes = flange.xpos.copy(), flange.xmat.reshape(3, 3).copy()
        collides = (model.geom_contype | model.geom_conaffinity) != 0
        collides[np.r_[model.pair_geom1, model.pair_geom2]] = True
        self._geoms = np.flatnonzero(collides & np.isin(model.geom_bodyid, parts.bodies))

    def travel(self) -> np.ndarray:
        """The joints' positions from one end to the other, (n, joints)."""
        model, parts, flags = copy.copy(self._model), self._parts, mujoco.mjtDisableBit
        model.opt.disableflags |= flags.mjDSBL_GRAVITY.value | flags.mjDSBL_CONTACT.value
        model.opt.timestep = _TIMESTEP
        model.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        is_other = ~np.isin(model.jnt_bodyid, parts.bodies)
        model.jnt_limited[is_other], model.dof_armature[is_other[model.dof_jntid]] = False, 1e6
        is_driven = parts.drive != 0
        model.dof_damping[self._dofs] += _DAMPING * parts.levers**2 * np.where(is_driven, 1, 0.02)
        force = _FORCE * parts.levers[is_driven].mean() / np.abs(parts.drive).sum()
        data, control = mujoco.MjData(model), model.actuator_ctrladr[parts.actuator]
        most = model.actuator_ctrlrange[control, 1] or _STRONGEST / _FORCE * force
        for sign in 1, -1:
            data.ctrl[control] = sign * force
            path = self._until_stalled(model, data)
            # A spring may have stopped it, short of where the motor's whole force would get.
            while abs(data.ctrl[control]) < most and not self._is_at_a_stop(data):
                data.ctrl[control] *= _STRONGER
                path += self._until_stalled(model, data)
        limited, ranges = self._model.jnt_limited[parts.joints], model.jnt_range[parts.joints].T
        return np.where(limited, np.clip(path, *ranges), path)  # The stops give a little.

    def _until_stalled(self, model: mujoco.MjModel, data: mujoco.MjData) -> list[np.ndarray]:
        path, levers = list[np.ndarray](), self._parts.levers
        while len(path) < 4 or np.abs((path[-1] - path[-2]) * levers).max() > _STALLED:
            if len(path) > _LONGEST or data.warning.number.any():
                raise ModelError("its fingers come to no stop; give their joints a range")
            path.append(data.qpos[self._qpos])
            mujoco.mj_step(model, data, _STRIDE)
        return path

    def _is_at_a_stop(self, data: mujoco.MjData) -> bool:
        """Whether a driven joint is at the limit towards which the actuator pushes it."""
        model, joints = self._model, self._parts.joints
        (lowest, highest), q = model.jnt_range[joints].T, data.qpos[self._qpos]
        push = data.qfrc_actuator[self._dofs] * model.jnt_limited[joints]
        return bool(np.any((push > 0) & (q >= highest) | (push < 0) & (q <= lowest)))

    def centers(self, posture: np.ndarray) -> np.ndarray:
        """Of all the model's shapes. The model then stands in that posture."""
        self._data.qpos[self._qpos] = posture
        mujoco.mj_kinematics(self._model, self._data)
        return (self._data.geom_xpos - self._origin) @ self._axes

    def fingers(self, path: np.ndarray) -> tuple[list[np.ndarray], np.ndarray, list[np.ndarray]]:
        """The shapes of both fingertips, the direction from the first to the second, which always
        moves, and the bodies of both sides."""
        geoms, middle = self._geoms, self.centers(path[len(path) // 2])
        ways = (self.centers(path[-1]) - self.centers(path[0]))[geoms] * [1, 1, 0]
        if not len(geoms) or (farthest := np.linalg.norm(ways, axis=1).max()) < _LEAST_TRAVEL / 2:
            raise ModelError("its actuator moves no shape that collides across the flange's axis")
        axis = np.linalg.svd(ways)[2][0]
        shares = ways @ axis / farthest
        shares *= np.sign(shares[np.abs(shares).argmax()])
        groups = [shares < -0.05, shares > 0.05]
        tips = [geoms[shares < _TIPS * shares.min()], geoms[shares > _TIPS]]
        if not groups[0].any():  # One jaw is fixed: it is what lies as far out as the other.
            reach = middle[geoms, 2] + self._model.geom_rbound[geoms] / 2
            groups[0] = ~groups[1] & (reach > middle[tips[1], 2].max())
            tips[0] = geoms[groups[0]]
        if not len(tips[0]):
            raise ModelError("it has no second finger for the one that moves to press against")
        axis *= np.sign((middle[tips[1]].mean(axis=0) - middle[tips[0]].mean(axis=0)) @ axis)
        if axis[np.abs(axis).argmax()] < 0 and shares.min() < -0.05:
            axis, tips, groups = -axis, tips[::-1], groups[::-1]
        return tips, axis, [np.unique(self._model.geom_bodyid[geoms[each]]) for each in groups]

    def until_touch(
        self, path: np.ndarray, tips: list[np.ndarray]
    ) -> tuple[np.ndarray, tuple[int, int]]:
        """The path without the part in which the fingers overlap, and the shapes that meet."""
        pairs = [(first, second) for first in tips[0].tolist() for second in tips[1].tolist()]

        def distances(posture: np.ndarray) -> np.ndarray:
            self.centers(posture)
            return np.array([self._distance(pair)[0] for pair in pairs])

        coarse = _resampled(path, path @ self._parts.drive)
        touching = (row for row in reversed(range(_ROWS)) if distances(coarse[row]).min() <= 0)
        if (row := next(touching, None)) == _ROWS - 1:
            raise ModelError("its fingertips touch even when it is open")
        if row is not None:
            inside, outside = coarse[row : row + 2]
            for _ in range(12):
                half = (inside + outside) / 2
                inside, outside = (inside, half) if distances(half).min() > 0 else (half, outside)
            along = (path - outside) @ self._parts.drive * ((outside - inside) @ self._parts.drive)
            path = np.vstack([outside, path[along > 0]])
        apart = distances(path[0])
        heights = self.centers(path[0])[np.array(pairs), 2].sum(axis=1)
        return path, pairs[np.where(apart < apart.min() + _TOUCHING, heights, -np.inf).argmax()]

    def gap_points(
        self, path: np.ndarray, pair: tuple[int, int], axis: np.ndarray
    ) -> tuple[list[tuple[int, np.ndarray]], float, np.ndarray]:
        """A point on each face, in its shape's frame; the narrowest gap; and the point between."""
        wide = self._turns(path[-1], pair)
        is_parallel = np.abs(self._turns(path[0], pair) - wide).max() < 0.05
        centers, (narrowest, nearest) = self.centers(path[0])[list(pair)], self._distance(pair)
        faces = centers + np.outer((nearest - centers) @ axis, axis)
        # Fingers that turn are widest apart at their ends, where they also meet first.
        is_farther = nearest[:, 2].mean() > faces[:, 2].mean()
        points = nearest if is_farther and not is_parallel else faces
        turns = self._turns(path[0], pair)
        local = [(geom, (points[n] - centers[n]) @ turns[n]) for n, geom in enumerate(pair)]
        center = points.mean(axis=0)
        center[2] = max(center[2], min(map(self._far_end, pair)) - _DEEPEST_TCP)
        return local, narrowest if narrowest > 1e-5 else 0.0, center

    def gap(
        self, posture: np.ndarray, points: list[tuple[int, np.ndarray]], axis: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Between the points along the axis, and its change with each joint."""
        model, data, direction = self._model, self._data, self._axes @ axis
        self.centers(posture)
        mujoco.mj_comPos(model, data)
        gap, slopes, jacobian = 0.0, np.zeros(len(posture)), np.zeros((3, model.nv))
        for sign, (geom, local) in zip((-1, 1), points, strict=True):
            point = data.geom_xpos[geom] + data.geom_xmat[geom].reshape(3, 3) @ local
            mujoco.mj_jac(model, data, jacobian, None, point, model.geom_bodyid[geom])
            gap += sign * direction @ point
            slopes += sign * direction @ jacobian[:, self._dofs]
        return gap, slopes

    def springs_and_mass(self, posture: np.ndarray, rates: np.ndarray) -> tuple[float, float]:
        """As they are felt in half the gap, with which the joints change at `rates`."""
        model, data = self._model, self._data
        data.qpos[self._qpos] = posture
        mujoco.mj_fwdPosition(model, data)
        mujoco.mj_fwdVelocity(model, data)
        velocity, momentum = np.zeros((2, model.nv))
        velocity[self._dofs] = rates
        mujoco.mj_mulM(model, data, momentum, velocity)
        return float(data.qfrc_spring @ velocity), float(momentum @ velocity)

    def _far_end(self, geom: int) -> float:
        """How far along the flange's axis the box around a shape reaches."""
        (center, halves), shape = self._model.geom_aabb[geom].reshape(2, 3), self._data.geom(geom)
        axis = self._axes[:, 2] @ shape.xmat.reshape(3, 3)
        return (shape.xpos - self._origin) @ self._axes[:, 2] + axis @ center + abs(axis) @ halves

    def _turns(self, posture: np.ndarray, pair: tuple[int, int]) -> np.ndarray:
        self.centers(posture)
        return self._axes.T @ self._data.geom_xmat[list(pair)].reshape(2, 3, 3)

    def _distance(self, pair: tuple[int, int]) -> tuple[float, np.ndarray]:
        ends = np.zeros(6)
        distance = mujoco.mj_geomDistance(self._model, self._data, *pair, _FAR, ends)
        return distance, (ends.reshape(2, 3) - self._origin) @ self._axes
