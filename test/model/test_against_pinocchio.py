"""MuJoCo on our MJCF and Pinocchio on our URDF must see the same robot."""

import mujoco
import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

from panda_core import robot
from panda_core.description import robot_description
from panda_core.gripper import FINGER_JOINTS
from panda_core.paths import PANDA_URDF


@pytest.fixture(scope="module", params=["the file", "robot_description"])
def urdf_file(request, tmp_path_factory):
    if request.param == "the file":
        return str(PANDA_URDF)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("panda_core.description.find_mesh_package", lambda: None)
        (path := tmp_path_factory.mktemp("urdf") / "panda.urdf").write_text(robot_description())
    return str(path)


@pytest.fixture(scope="module")
def urdf(urdf_file):
    return pin.buildModelFromUrdf(urdf_file)


def link_name(body):
    return robot.PANDA.prefix + body.name.replace("_", "")


def pose(position, rotation):
    return pin.SE3(rotation.reshape(3, 3), position).homogeneous


def random_states(model, data, count=100):
    rng = np.random.default_rng(1)
    for _ in range(count):
        data.qpos = rng.uniform(*model.jnt_range.T)
        data.qvel = rng.uniform(-2.5, 2.5, model.nv)
        mujoco.mj_forward(model, data)
        yield data.qpos.copy(), data.qvel.copy()


def test_forward_kinematics(model, data, urdf):
    assert tuple(urdf.names)[1:] == robot.ARM_JOINTS + FINGER_JOINTS
    state = urdf.createData()

    def frame(name):
        return state.oMf[urdf.getFrameId(name, pin.BODY)].homogeneous

    for q, _ in random_states(model, data):
        pin.framesForwardKinematics(urdf, state, q)
        for body in map(data.body, range(1, model.nbody)):
            assert_allclose(frame(link_name(body)), pose(body.xpos, body.xmat), atol=1e-12)
        tcp, link7 = data.site("tcp"), data.body("link7")
        assert_allclose(frame(robot.PANDA.tcp_link), pose(tcp.xpos, tcp.xmat), atol=1e-12)
        assert_allclose(
            frame(robot.PANDA.flange_link), pose(data.body("hand").xpos, link7.xmat), atol=1e-12
        )


def test_mass_matrix_and_bias_forces(model, data, urdf):
    state = urdf.createData()
    mass = np.empty((model.nv, model.nv))
    for q, v in random_states(model, data):
        for column, unit in zip(mass, np.eye(model.nv), strict=True):
            mujoco.mj_mulM(model, data, column, unit)
        # URDF has no armature. The tolerance is that of MuJoCo's search for principal axes.
        assert_allclose(mass - np.diag(model.dof_armature), pin.crba(urdf, state, q), atol=1e-6)
        assert_allclose(data.qfrc_bias, pin.nonLinearEffects(urdf, state, q, v), atol=1e-5)


@pytest.mark.parametrize("kind", [pin.COLLISION, pin.VISUAL], ids=["collision", "visual"])
def test_urdf_shapes_are_the_mjcf_shapes(model, data, urdf, urdf_file, kind):
    """Compared by how far each reaches in many directions, which fixes a convex shape."""
    directions = np.random.default_rng(2).normal(size=(200, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)

    def reach(position, rotation, half_box=(0, 0, 0), disc=0, ball=0):
        local = directions @ rotation
        rounded = disc * np.hypot(local[:, 0], local[:, 1]) + ball
        return directions @ position + abs(local) @ half_box + rounded

    expected = []
    for index in np.flatnonzero(model.geom_bodyid):
        geom, size = data.geom(index), model.geom_size[index]
        centre, rotation = geom.xpos, geom.xmat.reshape(3, 3)
        if model.geom_type[index] == mujoco.mjtGeom.mjGEOM_BOX:
            expected.append(reach(centre, rotation, size))
            continue
        expected.append(reach(centre, rotation, (0, 0, size[1]), disc=size[0]))
        if model.geom_type[index] == mujoco.mjtGeom.mjGEOM_CAPSULE:
            for offset in (-size[1], size[1]):
                expected.append(reach(centre + offset * rotation[:, 2], rotation, ball=size[0]))

    shapes = pin.buildGeomFromUrdf(urdf, urdf_file, kind)
    placed = shapes.createData()
    pin.updateGeometryPlacements(urdf, urdf.createData(), shapes, placed, data.qpos)
    found = []
    for item, place in zip(shapes.geometryObjects, placed.oMg, strict=True):
        shape, frame = item.geometry, (place.translation, place.rotation)
        if hasattr(shape, "halfSide"):
            found.append(reach(*frame, shape.halfSide))
        elif hasattr(shape, "halfLength"):
            found.append(reach(*frame, (0, 0, shape.halfLength), disc=shape.radius))
        else:
            found.append(reach(*frame, ball=shape.radius))

    assert len(found) == len(expected)
    difference = abs(np.array(found)[:, None] - np.array(expected)).max(axis=2)
    assert difference.min(axis=0).max() < 2e-5
