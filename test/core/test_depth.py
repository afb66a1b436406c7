"""Depth from the near plane to the far one. MuJoCo's ray caster, which draws nothing, checks it."""

import contextlib

import mujoco
import numpy as np
import pytest

from panda_core.render.looks import style_of
from panda_core.render.renderer import Renderer

FAR, SIZE = 10, (48, 32)
SKY = '<asset><texture type="skybox" builtin="gradient" width="8" height="48"/></asset>'
FLOOR = '<geom type="plane" size="0 0 0.1" material="%s"/>'


def frame_and_rays(geoms, sky=SKY, fovy=45, fine=False):
    """Of a camera that looks along x, 1 m above the ground."""
    model = mujoco.MjModel.from_xml_string(f"""<mujoco>{sky}
      <statistic extent="1"/><visual><map zfar="{FAR}"/></visual>
      <asset><material name="shiny" reflectance="0.3"/><material name="matte" specular="0"/></asset>
      <worldbody>{geoms}<camera pos="0 0 1" xyaxes="0 -1 0 0 0 1" fovy="{fovy}"/></worldbody>
    </mujoco>""")
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    with contextlib.closing(Renderer(model, style_of("fine" if fine else "fast"))) as renderer:
        mujoco.mj_forward(renderer.model, renderer.data)
        frame = renderer.frame(0, *SIZE)
        np.testing.assert_array_equal(renderer.frame(0, *SIZE).rgb, frame.rgb)
    cast = np.empty(frame.depth.shape)
    for v, u in np.ndindex(cast.shape):
        ray = frame.pose[:3, :3] @ np.linalg.solve(frame.intrinsics, [u, v, 1])
        cast[v, u] = mujoco.mj_ray(model, data, frame.pose[:3, 3].copy(), ray, None, 1, -1, None)
    return frame, np.where((cast > 0) & (cast < FAR), cast, np.inf)


def wall(distance, alpha=1):
    size, place = f"0.001 {distance / 5} {distance / 5}", f"{distance + 0.001} 0 1"
    return f'<geom type="box" size="{size}" pos="{place}" rgba="1 0 0 {alpha}"/>'


@pytest.mark.parametrize("sky", [SKY, ""], ids=["sky", "no sky"])
@pytest.mark.parametrize("distance", [0.011, 3, 6, 9.9, 10.1])
def test_a_wall_has_its_depth_between_the_planes(distance, sky):
    frame, cast = frame_and_rays(wall(distance), sky)
    assert np.isfinite(cast).any() == (distance < FAR) and frame.depth.dtype == np.float32
    np.testing.assert_allclose(frame.depth, cast, rtol=1e-4)


@pytest.mark.parametrize(("fine", "floor"), [(False, "shiny"), (False, "matte"), (True, "shiny")])
@pytest.mark.parametrize("fovy", [45, 140])
def test_the_sky_and_the_haze_have_no_depth_and_the_floor_has(fovy, fine, floor):
    frame, cast = frame_and_rays(FLOOR % floor + wall(1), fovy=fovy, fine=fine)
    # MuJoCo draws an endless floor only so far to the sides.
    middle = np.abs(np.arange(SIZE[0]) - frame.intrinsics[0, 2]) < frame.intrinsics[0, 0]
    np.testing.assert_allclose(frame.depth[:, middle], cast[:, middle], rtol=2e-3)
    assert np.isinf(frame.depth[np.isinf(cast)]).all()


def test_a_translucent_object_has_its_own_depth_and_an_invisible_one_has_none():
    frame, cast = frame_and_rays(wall(0.5, alpha=0) + wall(1, alpha=0.9) + wall(2), sky="")
    assert cast[16, 24] == pytest.approx(1)
    np.testing.assert_allclose(frame.depth, cast, rtol=1e-4)
