"""Draws what a camera sees. MuJoCo must have been imported with a way to draw."""

import mujoco
import numpy as np

from panda_core.cameras import TO_OPTICAL, Frame

_NEAREST = 0.01  # Metres.
_SKY = 0.5  # The share of the far plane from which there is only the sky.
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
        self._scene = mujoco.MjvScene(model, model.ngeom + _SPARE_GEOMS)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = fine
        self._options, self._camera = mujoco.MjvOption(), mujoco.MjvCamera()
        self._options.sitegroup[:] = 0  # No real camera sees them.
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED

    def draw(self, data: mujoco.MjData, camera: int, width: int, height: int) -> Frame:
        """`data` must have the poses of its bodies and cameras. The frame's is in the world."""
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
        rgb, stored = np.empty((height, width, 3), np.uint8), np.empty((height, width), np.float32)
        mujoco.mjr_render(view, scene, context)
        mujoco.mjr_readPixels(rgb, stored, view, context)
        lens, pose = scene.camera[0], np.eye(4)
        near, far = lens.frustum_near, lens.frustum_far
        depth = near / (1 - stored[::-1] * np.float32(1 - near / far))
        depth[depth > _SKY * far] = np.inf
        pose[:3, 3], pose[:3, :3] = data.cam_xpos[camera], data.cam_xmat[camera].reshape(3, 3)
        pose[:3, :3] = pose[:3, :3] @ TO_OPTICAL
        return Frame(rgb[::-1].copy(), depth, _intrinsics(lens, width, height), pose)

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()
        self._gl.free()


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
