"""Draws a model. Every picture of ours comes from here: a camera's, a policy's and a video's."""

import atexit
import copy
import math
import weakref
from typing import Any, NamedTuple

import mujoco
import numpy as np

from panda_core.cameras import TO_OPTICAL, Frame
from panda_core.render.graphics import current, new_context, no_opengl
from panda_core.render.shortcuts import Shortcuts

FREE_CAMERA = -1
_NEAREST = 0.01  # Metres.
_SKY = 0.6  # MuJoCo's sky is a drum at 0.7 of the far plane's distance, with flat sides.
_SPARE_GEOMS = 1000
_MARKER_SIZE, _MARKER_COLOUR = np.full(3, 0.02), np.array([0.1, 0.8, 0.3, 0.6], np.float32)


class Style(NamedTuple):
    """By default, what is slow without a GPU is left out."""

    shadows: bool = False
    reflections: bool = False
    for_people: bool = False
    """Edges are smooth and sites show. Otherwise it draws as a sensor, whose depth is exact."""


PLAIN = Style()


class Renderer:
    """Draws `data`, which needs the poses of its geoms, cameras and lights. `model` is a copy.

    It is for one thread at a time. An OpenGL context cannot be copied, so a copy or a pickle of a
    renderer is None, and its owner makes a new one.
    """

    def __init__(self, model: mujoco.MjModel, style: Style = PLAIN) -> None:
        self.model = model = copy.copy(model)
        self.data, self._size = mujoco.MjData(model), (0, 0)
        self._options, self._camera = mujoco.MjvOption(), mujoco.MjvCamera()
        mujoco.mjv_defaultFreeCamera(model, self._camera)
        model.vis.global_.offwidth = model.vis.global_.offheight = 8
        if not style.shadows:
            model.vis.quality.shadowsize = 0
        if not style.for_people:
            model.vis.map.znear = min(model.vis.map.znear, _NEAREST / model.stat.extent)
            model.vis.quality.offsamples = 0  # A blend of two depths lies on neither surface.
            self._options.sitegroup[:] = 0
        self._shortcuts = Shortcuts(model) if style == PLAIN else None
        self._scene = mujoco.MjvScene(model, model.ngeom + _SPARE_GEOMS)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = style.reflections
        self._geoms = self._scene.geoms  # Each look at that attribute builds a long tuple.
        gl = new_context()
        try:
            with current(gl):
                self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        except (mujoco.FatalError, RuntimeError) as error:
            raise no_opengl(error) from None
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR  # It keeps more digits.
        self._gl, self._free = weakref.proxy(gl), weakref.finalize(self, _free, gl, self._context)
        atexit.register(self._free)  # The context must go before MuJoCo shuts its OpenGL down.

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()

    def colours(
        self, camera: int | str, width: int, height: int, marker: np.ndarray | None = None
    ) -> np.ndarray:
        """(height, width, 3) bytes. A green ball shows the point `marker`."""
        camera = self.model.camera(camera).id if isinstance(camera, str) else camera
        self._arrange(camera, width, height)
        if marker is not None:
            ball = mujoco.mjtGeom.mjGEOM_SPHERE
            self._add_geom(ball, _MARKER_SIZE, marker, np.eye(3).ravel(), _MARKER_COLOUR)
        with current(self._gl):
            return self._draw(mujoco.MjrRect(0, 0, width, height))

    def frame(self, camera: int, width: int, height: int) -> Frame:
        """With its pose in the world."""
        self._arrange(camera, width, height)
        view = mujoco.MjrRect(0, 0, width, height)
        intrinsics = _intrinsics(self._scene.camera[0], width, height)
        with current(self._gl):
            rgb, depth = self._draw(view), self._depth(view, self._nearest_sky(intrinsics, view))
        pose = np.eye(4)
        pose[:3, 3] = self.data.cam_xpos[camera]
        pose[:3, :3] = self.data.cam_xmat[camera].reshape(3, 3) @ TO_OPTICAL
        return Frame(rgb, depth, intrinsics, pose)

    def close(self) -> None:
        self._free()

    def _arrange(self, camera: int, width: int, height: int) -> None:
        """Fill the scene with the geoms to draw."""
        model, data, scene, kinds = self.model, self.data, self._scene, mujoco.mjtCamera
        self._camera.type = kinds.mjCAMERA_FREE if camera == FREE_CAMERA else kinds.mjCAMERA_FIXED
        self._camera.fixedcamid, everything = camera, mujoco.mjtCatBit.mjCAT_ALL
        if self._shortcuts:
            mujoco.mjv_updateCamera(model, data, self._camera, scene)
            self._shortcuts.cull(
                data, camera, _intrinsics(scene.camera[0], width, height), width, height
            )
        mujoco.mjv_updateScene(model, data, self._options, None, self._camera, everything, scene)
        if self._shortcuts and (floor := self._shortcuts.floor) is not None:
            # MuJoCo draws its haze above a plane of no size.
            plane, place = mujoco.mjtGeom.mjGEOM_PLANE, data.geom(floor)
            self._add_geom(plane, np.zeros(3), place.xpos, place.xmat, np.ones(4, np.float32))

    def _add_geom(self, *fields: Any) -> None:
        if (count := self._scene.ngeom) < len(self._geoms):
            mujoco.mjv_initGeom(self._geoms[count], *fields)
            self._scene.ngeom += 1

    def _draw(self, view: mujoco.MjrRect) -> np.ndarray:
        if view.width > self._size[0] or view.height > self._size[1]:
            self._size = max(view.width, self._size[0]), max(view.height, self._size[1])
            mujoco.mjr_resizeOffscreen(*self._size, self._context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        rgb = np.empty((view.height, view.width, 3), np.uint8)
        mujoco.mjr_render(view, self._scene, self._context)
        mujoco.mjr_readPixels(rgb, None, view, self._context)
        return rgb[::-1].copy()

    def _nearest_sky(self, intrinsics: np.ndarray, view: mujoco.MjrRect) -> float:
        """The least depth that the sky, or the haze before it, can have in any pixel."""
        corners = np.array([(u, v, 1) for u in (0, view.width) for v in (0, view.height)])
        longest_ray = np.linalg.norm(corners @ np.linalg.inv(intrinsics).T, axis=1).max()
        radius = _SKY * (1 - self.model.vis.map.haze) * self._scene.camera[0].frustum_far
        return float(radius / longest_ray)

    def _depth(self, view: mujoco.MjrRect, nearest_sky: float) -> np.ndarray:
        """A colour picture leaves a depth for the sky, and none for translucent geoms.

        A segmentation has neither fault, so one is drawn of the geoms that are in doubt.
        """
        scene, depth = self._scene, self._read_depth(view)
        geoms = self._geoms[: scene.ngeom]
        is_far = np.isfinite(depth) & (depth > nearest_sky)
        if not (is_far.any() or any(geom.transparent for geom in geoms)):
            return depth
        for geom in geoms:
            room = nearest_sky - math.dist(geom.pos, scene.camera[0].pos)
            if not geom.transparent and 0 < geom.modelrbound < room:  # A plane's bound is zero.
                geom.type = mujoco.mjtGeom.mjGEOM_NONE
        scene.flags[mujoco.mjtRndFlag.mjRND_SEGMENT] = True
        mujoco.mjr_render(view, scene, self._context)
        scene.flags[mujoco.mjtRndFlag.mjRND_SEGMENT] = False
        depth[is_far] = np.inf
        return np.minimum(depth, self._read_depth(view))

    def _read_depth(self, view: mujoco.MjrRect) -> np.ndarray:
        stored, lens = np.empty((view.height, view.width), np.float32), self._scene.camera[0]
        mujoco.mjr_readPixels(None, stored, view, self._context)
        near, far, stored = lens.frustum_near, lens.frustum_far, stored[::-1]
        return np.where(stored > 0, near * far / (near + stored * (far - near)), np.float32(np.inf))


def _free(gl: Any, context: mujoco.MjrContext) -> None:
    with current(gl):
        context.free()
    gl.free()


def _intrinsics(lens: mujoco.MjvGLCamera, width: int, height: int) -> np.ndarray:
    """With the first pixel's centre at (0, 0), as ROS and OpenCV have it."""
    rows = height / (lens.frustum_top - lens.frustum_bottom)
    columns = width / (2 * lens.frustum_width) if lens.frustum_width else rows
    return np.array(
        [
            [columns * lens.frustum_near, 0, (width - 1) / 2 - columns * lens.frustum_center],
            [0, rows * lens.frustum_near, rows * lens.frustum_top - 0.5],
            [0, 0, 1],
        ]
    )
