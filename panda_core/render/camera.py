"""Draws what a camera sees. MuJoCo must have been imported with a way to draw."""

import math

import mujoco
import numpy as np

from panda_core.cameras import TO_OPTICAL, Frame

_NEAREST = 0.01  # Metres.
_SKY = 0.6  # MuJoCo's sky is a drum at 0.7 of the far plane's distance, with flat sides.
_SPARE_GEOMS = 1000


class Painter:
    """It changes the drawing options of `model`. Unless `fine`, it leaves out what is slow."""

    def __init__(self, model: mujoco.MjModel, fine: bool = False) -> None:
        self._model, self._size = model, (0, 0)
        model.vis.map.znear = min(model.vis.map.znear, _NEAREST / model.stat.extent)
        model.vis.quality.offsamples = 0  # A blend of two depths lies on neither surface.
        model.vis.global_.offwidth = model.vis.global_.offheight = 8
        if not fine:
            model.vis.quality.shadowsize = 0
        self._gl = mujoco.GLContext(8, 8)
        self._gl.make_current()
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR  # It keeps more digits.
        self._scene = mujoco.MjvScene(model, model.ngeom + _SPARE_GEOMS)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = fine
        self._options, self._camera = mujoco.MjvOption(), mujoco.MjvCamera()
        self._options.sitegroup[:] = 0  # No real camera sees them.
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED

    def colours(self, data: mujoco.MjData, camera: int, width: int, height: int) -> np.ndarray:
        """`data` must have the poses of its bodies and cameras."""
        scene, context, view = self._scene, self._context, mujoco.MjrRect(0, 0, width, height)
        self._gl.make_current()
        if width > self._size[0] or height > self._size[1]:
            self._size = max(width, self._size[0]), max(height, self._size[1])
            mujoco.mjr_resizeOffscreen(*self._size, context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        self._camera.fixedcamid, everything = camera, mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, data, self._options, None, self._camera, everything, scene
        )
        rgb = np.empty((height, width, 3), np.uint8)
        mujoco.mjr_render(view, scene, context)
        mujoco.mjr_readPixels(rgb, None, view, context)
        return rgb[::-1].copy()

    def draw(self, data: mujoco.MjData, camera: int, width: int, height: int) -> Frame:
        """`colours`, and the rest of a frame, whose pose is in the world."""
        rgb, view = self.colours(data, camera, width, height), mujoco.MjrRect(0, 0, width, height)
        intrinsics = _intrinsics(self._scene.camera[0], width, height)
        depth = self._depth(view, self._nearest_sky(intrinsics, view))
        pose = np.eye(4)
        pose[:3, 3], pose[:3, :3] = data.cam_xpos[camera], data.cam_xmat[camera].reshape(3, 3)
        pose[:3, :3] = pose[:3, :3] @ TO_OPTICAL
        return Frame(rgb, depth, intrinsics, pose)

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()
        self._gl.free()

    def _nearest_sky(self, intrinsics: np.ndarray, view: mujoco.MjrRect) -> float:
        """The least depth that the sky, or the haze before it, can have in any pixel."""
        corners = np.array([(u, v, 1) for u in (0, view.width) for v in (0, view.height)])
        longest_ray = np.linalg.norm(corners @ np.linalg.inv(intrinsics).T, axis=1).max()
        radius = _SKY * (1 - self._model.vis.map.haze) * self._scene.camera[0].frustum_far
        return float(radius / longest_ray)

    def _depth(self, view: mujoco.MjrRect, nearest_sky: float) -> np.ndarray:
        """A colour picture leaves a depth for the sky, and none for translucent geoms.

        A segmentation has neither fault, so one is drawn of the geoms that are in doubt.
        """
        scene, depth = self._scene, self._read_depth(view)
        geoms = scene.geoms[: scene.ngeom]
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
