import numpy as np
import pinocchio
import pytest

from trac_ik_py import TracIKError
from trac_ik_py.upstream import IK

HINGE = """<robot name="r"><link name="a"/><link name="b"/><joint name="j" type="{}">
  <parent link="a"/><child link="b"/><limit lower="-1" upper="1"/></joint></robot>"""


def about_x(angle):
    return 0, 0, 0, np.sin(angle / 2), 0, 0, np.cos(angle / 2)


@pytest.mark.parametrize("kind", ["Speed", "Distance", "Manipulation1", "Manipulation2"])
def test_a_script_written_for_upstream_runs(panda, kind):
    ik = IK("panda_link0", "panda_link8", 0.02, solve_type=kind, urdf_string=panda.xml)
    assert ik.joint_names == tuple(f"panda_joint{i}" for i in range(1, 8))
    assert ik.link_names == tuple(f"panda_link{i}" for i in range(1, 9))
    seed = [0.0] * ik.number_of_joints
    target = panda.true_pose(panda.configurations(1)[0])
    q = ik.get_ik(seed, *pinocchio.SE3ToXYZQUAT(pinocchio.SE3(target)))
    assert type(q) is tuple
    assert (abs(panda.true_error(q, target)) <= [1e-5] * 3 + [1e-3] * 3).all()
    assert ik.get_ik(seed, 5, 0, 0, 0, 0, 0, 1) is None


def test_the_default_bounds_are_upstreams():
    ik = IK("a", "b", urdf_string=HINGE.format("revolute"))
    assert ik.get_ik([1], *about_x(1.0009)) == pytest.approx([1], abs=2e-4)
    assert ik.get_ik([1], *about_x(1.0011)) is None
    assert ik.get_ik([1], *about_x(1.0011), brx=0.1) is not None


def test_limits_can_be_widened_and_narrowed():
    ik = IK("a", "b", urdf_string=HINGE.format("revolute"))
    assert ik.get_ik([0], *about_x(1.5)) is None
    ik.set_joint_limits([1.2], [2])
    assert ik.get_ik([0], *about_x(1.5)) == pytest.approx([1.5], abs=1e-3)
    assert ik.get_ik([0], *about_x(0.5)) is None
    for lower, upper in ([0, 0], [1, 1]), ([1], [0]), ([np.nan], [1]):
        with pytest.raises(TracIKError):
            ik.set_joint_limits(lower, upper)
    assert ik.get_joint_limits() == ((1.2,), (2.0,))


def test_a_continuous_joints_limits_survive_a_round_trip_and_can_be_set():
    ik = IK("a", "b", urdf_string=HINGE.format("continuous"))
    assert ik.get_joint_limits()[1] == pytest.approx([3.4028235e38])
    ik.set_joint_limits(*ik.get_joint_limits())
    assert ik.get_ik([0], *about_x(2)) == pytest.approx([2], abs=1e-3)
    ik.set_joint_limits([-1], [1])
    assert ik.get_ik([0], *about_x(2)) is None


def test_without_a_urdf_it_says_what_to_pass():
    with pytest.raises(TracIKError, match="pass urdf_string="):
        IK("a", "b")
