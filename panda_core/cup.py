"""`Cup`: what a suction cup's lip lies on, and how much load its seal bears.

A cup is a `Gripper` whose gap is a vacuum gauge. Wide open, the vacuum is off. Closed, it is on and
leaks. Half way, it has sealed. The one joint is a hidden plunger, which stands at half the gap.
"""

import dataclasses
import math
from typing import NamedTuple

import mujoco
import numpy as np

OFF, SEALED = 0.005, 0.0025  # The plunger's positions, in metres.
SWITCH = (OFF + SEALED) / 2  # Below this, the vacuum is on.
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_RING = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]
_SPOTS = np.vstack([_RING, [0, 0]])  # With the centre, or a washer would seal.
_GEOMS = mujoco.mjtGeom
_MESHES = _GEOMS.mjGEOM_MESH.value, _GEOMS.mjGEOM_SDF.value


class Fit(NamedTuple):
    """How well a surface must meet a ring of `share` times the lip's radius. Metres and radians."""

    share: float
    gap: float
    tilt: float
    unevenness: float


SEALS = Fit(1.0, 0.002, math.radians(15), 0.0015)
NEAR = Fit(0.5, 0.006, math.radians(30), 0.003)  # A seal under load still meets this.


class Touch(NamedTuple):
    body: int
    gap: float
    """From the nearest point of the lip."""


@dataclasses.dataclass(frozen=True)
class Cup:
    """`lip` is the pose of the lip's centre in the frame of the cup's body, with z outwards."""

    lip: np.ndarray
    radius: float
    holding_force: float

    def lip_in_world(self, data: mujoco.MjData, body: int) -> tuple[np.ndarray, np.ndarray]:
        """Its centre and its axes. `body` is the cup's own."""
        turn = data.xmat[body].reshape(3, 3)
        return data.xpos[body] + turn @ self.lip[:3, 3], turn @ self.lip[:3, :3]

    def touch(
        self, model: mujoco.MjModel, data: mujoco.MjData, body: int, fit: Fit
    ) -> Touch | None:
        """The one body on which all of the lip lies, by the poses in `data`."""
        center, axes = self.lip_in_world(data, body)
        radius, outwards = fit.share * self.radius, axes[:, 2].copy()
        depth = fit.gap + 2 * radius * math.tan(fit.tilt) + 2 * fit.unevenness
        behind = max(depth, radius)  # Rays start inside the cup, into which a ball may reach.
        if not (geoms := _shapes_near(model, data, body, center, behind + radius)):
            return None
        bodies, gaps = set(), []
        for start in center - behind * outwards + radius * _SPOTS @ axes[:, :2].T:
            hits = [(_ray(model, data, geom, start, outwards), geom) for geom in geoms]
            distance, geom = min((hit for hit in hits if hit[0] >= 0), default=(math.inf, 0))
            if distance > behind + depth:
                return None
            bodies.add(int(model.geom_bodyid[geom]))
            gaps.append(distance - behind)
        ring = np.array(gaps[:-1])
        rise = 2 * ring @ _RING / len(ring)  # Of the plane that fits best, over one radius.
        is_even = np.abs(ring - ring.mean() - _RING @ rise).max() <= fit.unevenness
        is_square = math.atan2(math.hypot(*rise), radius) <= fit.tilt
        if len(bodies) == 1 and is_even and is_square and min(gaps) <= fit.gap:
            return Touch(bodies.pop(), min(gaps))
        return None

    def bears(self, force: np.ndarray, moment: np.ndarray) -> bool:
        """Whether the seal lasts under a load on the cup, at the lip's centre and in its axes.

        What a pull leaves of the holding force presses the lip on. That keeps the object from
        peeling off about the rim and, with rubber's friction of 1, from sliding and turning.
        """
        peel, slide = math.hypot(*moment[:2]), math.hypot(*force[:2], moment[2] / self.radius)
        return bool(max(peel / self.radius, slide) <= self.holding_force - force[2])


def _shapes_near(
    model: mujoco.MjModel, data: mujoco.MjData, body: int, point: np.ndarray, reach: float
) -> list[int]:
    """Those that collide and are no part of the tool, and whose bounding boxes are within reach."""
    local = np.einsum("gi,gij->gj", point - data.geom_xpos, data.geom_xmat.reshape(-1, 3, 3))
    boxes = model.geom_aabb
    is_near = (np.abs(local - boxes[:, :3]) <= boxes[:, 3:] + reach).all(axis=1)
    is_near &= model.body_weldid[model.geom_bodyid] != model.body_weldid[body]
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    collides[model.pair_geom1] = collides[model.pair_geom2] = True
    return np.flatnonzero(is_near & collides).tolist()


def _ray(
    model: mujoco.MjModel, data: mujoco.MjData, geom: int, start: np.ndarray, way: np.ndarray
) -> float:
    """`mj_ray` will not do, since it sees what is drawn and not what collides."""
    if (kind := int(model.geom_type[geom])) in _MESHES:
        return mujoco.mj_rayMesh(model, data, geom, start, way)
    if kind == _GEOMS.mjGEOM_HFIELD.value:
        return mujoco.mj_rayHfield(model, data, geom, start, way)
    pose = data.geom_xpos[geom], data.geom_xmat[geom]
    return mujoco.mju_rayGeom(*pose, model.geom_size[geom], start, way, kind)
