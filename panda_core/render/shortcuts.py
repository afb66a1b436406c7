"""Saves triangles that do not change the picture. Without a GPU, they take most of its time."""

import mujoco
import numpy as np

from panda_core.cameras import TO_OPTICAL
from panda_core.model import is_drawn

HIDDEN_GROUP = 5
_FLOOR_CELLS = 8  # Along each side. MuJoCo gives an endless plane 200.


class Shortcuts:
    """Changes `model`, which must be drawn with neither shadows nor reflections.

    `floor` is the endless plane that has become a finite one, if there is one.
    """

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model, self.floor = model, _bound_floor(model)
        self._meshes = np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_MESH.value)
        self._groups, self._radii = model.geom_group[self._meshes], model.geom_rbound[self._meshes]

    def cull(
        self, data: mujoco.MjData, camera: int, intrinsics: np.ndarray, width: int, height: int
    ) -> None:
        """Hide the meshes that lie outside the camera's view, and show the others."""
        groups = self._groups
        if camera >= 0 and not self._model.cam_projection[camera]:
            u, v, z = intrinsics
            inwards = np.array([u + z, width * z - u, v + z, height * z - v])  # The view's sides.
            inwards /= np.linalg.norm(inwards, axis=1, keepdims=True)
            axes = data.cam_xmat[camera].reshape(3, 3) @ TO_OPTICAL
            inside = (data.geom_xpos[self._meshes] - data.cam_xpos[camera]) @ (axes @ inwards.T)
            groups = np.where(inside.min(axis=1) > -self._radii, groups, HIDDEN_GROUP)
        self._model.geom_group[self._meshes] = groups


def _bound_floor(model: mujoco.MjModel) -> int | None:
    """Light is worked out at the corners of cells, so only an evenly lit floor can have fewer."""
    is_plane = model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE.value
    endless = np.flatnonzero(is_plane & ~model.geom_size[:, :2].any(axis=1)).tolist()
    if len(endless) != 1 or model.geom_matid[floor := endless[0]] < 0:
        return None
    material = model.material(model.geom_matid[floor])
    has_spotlight = mujoco.mjtLightType.mjLIGHT_SPOT.value in model.light_type
    is_even = not (material.specular[0] or has_spotlight)
    is_opaque = is_drawn(model, floor) and min(material.rgba[3], model.geom_rgba[floor, 3]) == 1
    repeat, texture = material.texrepeat, material.texid[mujoco.mjtTextureRole.mjTEXROLE_RGB]
    is_tiled = texture < 0 or (material.texuniform[0] and not model.tex_type[texture])
    if not (is_even and is_opaque and is_tiled and repeat.min() > 0):
        return None
    # It ends far beyond the sky. An odd number of repeats keeps the texture where it was.
    half = (2 * np.ceil(model.vis.map.zfar * model.stat.extent * repeat) + 1) / repeat
    model.geom_size[floor] = *half, half.max() / _FLOOR_CELLS
    return floor
