"""Every URDF of example-robot-data, from its root to each leaf, against Pinocchio."""

import importlib.metadata

import numpy as np
import pinocchio
import pytest

from trac_ik_py import Chain, UrdfError, read_urdf

PACKAGE = importlib.metadata.distribution("example-robot-data")
ROBOTS = PACKAGE.locate_file("cmeel.prefix/share/example-robot-data/robots")


@pytest.mark.parametrize("path", sorted(ROBOTS.rglob("*.urdf")), ids=lambda path: path.name)
def test_a_published_robot_moves_as_in_pinocchio(path):
    try:
        model = pinocchio.buildModelFromUrdf(str(path))
    except ValueError:
        with pytest.raises(UrdfError):
            read_urdf(path)
        return
    tree, data, rng = read_urdf(path), model.createData(), np.random.default_rng(0)
    position = {name: rng.uniform(-1, 1) for name in tree.joint_by_name}
    orphans = set()  # Mimics of joints that the file lacks.
    for joint in tree.joints:
        if joint.mimic and joint.mimic.joint not in position:
            orphans.add(joint)
        elif joint.mimic:
            law = joint.mimic
            position[joint.name] = law.multiplier * position[law.joint] + law.offset
    motion = np.array([position[name] for name in model.names[1:]])
    q = pinocchio.integrate(model, pinocchio.neutral(model), motion)
    pinocchio.framesForwardKinematics(model, data, q)

    for leaf in set(tree.links) - {joint.parent for joint in tree.joints}:
        if orphans.intersection(tree.joints_to(leaf)):
            with pytest.raises(UrdfError, match="not a moving joint"):
                Chain(tree, tree.root, leaf)
            continue
        chain = Chain(tree, tree.root, leaf)
        pose = chain.fk([position[name] for name in chain.joint_names])
        expected = data.oMf[model.getFrameId(leaf, pinocchio.BODY)].homogeneous
        assert np.allclose(pose, expected, rtol=0, atol=1e-9), leaf
