"""Robots to test on, each with Pinocchio's kinematics as the independent truth."""

import importlib.metadata
from xml.etree import ElementTree

import numpy as np
import pinocchio
import pytest

from panda_core.paths import PANDA_URDF
from trac_ik_py import TracIK

PUBLISHED = {
    "ur5": ("ur_description/urdf/ur5_robot.urdf", "base_link", "tool0"),
    "baxter": ("baxter_description/urdf/baxter.urdf", "base", "right_gripper"),
    "pr2": ("pr2_description/urdf/pr2.urdf", "base_link", "r_gripper_r_finger_tip_link"),
    "foot_to_foot": ("talos_data/robots/talos_reduced.urdf", "left_sole_link", "right_sole_link"),
}


class Case:
    """A solver, and the same chain in Pinocchio."""

    def __init__(self, xml, base, tip):
        self.xml = xml
        self.ik = TracIK.from_urdf(xml, base, tip, timeout=0.1)
        self._model = pinocchio.buildModelFromXML(xml)
        self._data = self._model.createData()
        self._frames = [self._model.getFrameId(link, pinocchio.BODY) for link in (base, tip)]
        self._mimics = {
            joint.get("name"): joint.find("mimic").attrib
            for joint in ElementTree.fromstring(xml).findall("joint[mimic]")
        }

    def true_pose(self, q):
        given = dict(zip(self.ik.joint_names, q, strict=True))
        motion = np.array([self._position(name, given) for name in self._model.names[1:]])
        configuration = pinocchio.integrate(self._model, pinocchio.neutral(self._model), motion)
        pinocchio.framesForwardKinematics(self._model, self._data, configuration)
        base, tip = (self._data.oMf[frame] for frame in self._frames)
        return base.actInv(tip).homogeneous

    def true_error(self, q, target):
        """The tip's position and rotation vector in the target's frame."""
        error = np.linalg.inv(target) @ self.true_pose(q)
        return np.concatenate([error[:3, 3], pinocchio.log3(error[:3, :3])])

    def configurations(self, count, seed=0):
        lower, upper = np.maximum(self.ik.lower, -7), np.minimum(self.ik.upper, 7)
        return np.random.default_rng(seed).uniform(lower, upper, (count, len(lower)))

    def _position(self, name, given):
        if mimic := self._mimics.get(name):
            leader = self._position(mimic["joint"], given)
            return float(mimic.get("multiplier", 1)) * leader + float(mimic.get("offset", 0))
        return given.get(name, 0.0)


def random_case(seed):
    """Two branches of every kind of joint, with any axes; the chain goes from tip to tip."""
    rng = np.random.default_rng(seed)

    def words(size):
        return " ".join(map(str, rng.uniform(-size, size, 3)))

    parts, tips, leaders = ['<link name="root"/>'], ["root", "root"], []
    for index in range(2 + seed):
        kind = rng.choice(["revolute", "continuous", "prismatic", "fixed"]) if index else "revolute"
        branch, mimic = rng.integers(2), ""
        if kind in ("revolute", "prismatic"):
            if leaders and rng.random() < 0.3:
                law = f'multiplier="{rng.uniform(-1.5, 1.5)}" offset="{rng.uniform(-0.1, 0.1)}"'
                mimic = f'<mimic joint="{rng.choice(leaders)}" {law}/>'
            leaders.append(f"joint{index}")
        size = 0.5 if kind == "prismatic" else 2.5
        parts.append(
            f'<link name="link{index}"/><joint name="joint{index}" type="{kind}">'
            f'<parent link="{tips[branch]}"/><child link="link{index}"/>{mimic}'
            f'<origin xyz="{words(0.3)}" rpy="{words(3)}"/><axis xyz="{words(2)}"/>'
            f'<limit lower="{-size}" upper="{0.8 * size}" effort="1" velocity="1"/></joint>'
        )
        tips[branch] = f"link{index}"
    return Case(f'<robot name="random">{"".join(parts)}</robot>', *tips)


@pytest.fixture(scope="session")
def panda():
    return Case(PANDA_URDF.read_text(), "panda_link0", "panda_link8")


@pytest.fixture(scope="session", params=["panda", "finger_to_base", *PUBLISHED, *range(14)])
def case(request, panda):
    if request.param == "panda":
        return panda
    if request.param == "finger_to_base":
        return Case(panda.xml, "panda_rightfinger", "panda_link0")
    if request.param not in PUBLISHED:
        return random_case(request.param)
    path, base, tip = PUBLISHED[request.param]
    package = importlib.metadata.distribution("example-robot-data")
    file = package.locate_file(f"cmeel.prefix/share/example-robot-data/robots/{path}")
    return Case(file.read_text(), base, tip)
