"""The collision test of a robot that has only its URDF, against Coal on the true meshes."""

import importlib.metadata

import numpy as np
import pinocchio
import pytest

from panda_core.scene import Scene
from trac_ik_py.node.loading import load
from trac_ik_py.node.settings import Settings

SHARE = importlib.metadata.distribution("example-robot-data").locate_file("cmeel.prefix/share")


@pytest.mark.parametrize("robot", ["ur3", "ur5", "ur10"])
def test_concave_links_collide_about_as_their_meshes_do(robot):
    file = SHARE / f"example-robot-data/robots/ur_description/urdf/{robot}_robot.urdf"
    model = pinocchio.buildModelFromUrdf(str(file))
    shapes = pinocchio.buildGeomFromUrdf(
        model, str(file), pinocchio.COLLISION, package_dirs=[str(SHARE)]
    )
    joints = [shape.parentJoint for shape in shapes.geometryObjects]
    for first, second in zip(*np.triu_indices(len(joints), 1), strict=True):
        if abs(joints[first] - joints[second]) > 1:
            shapes.addCollisionPair(pinocchio.CollisionPair(int(first), int(second)))
    data, shape_data = model.createData(), shapes.createData()
    ours = load(Settings(), file, Scene()).collision
    postures = np.random.default_rng(0).uniform(-3, 3, (400, 6))
    real = np.array(
        [pinocchio.computeCollisions(model, data, shapes, shape_data, q) for q in postures]
    )
    found = np.array([bool(ours(dict(zip(model.names[1:], q, strict=True)))) for q in postures])
    print(f"{robot}: {found[~real].mean():.1%} of the free postures are refused")
    assert real.any() and found[real].all() and found[~real].mean() < 0.05
