"""The robots of the benchmark, with Pinocchio as the judge of every answer."""

import importlib.metadata
from xml.etree import ElementTree

import numpy as np
import pinocchio

TOLERANCE = 1e-5  # Metres and radians, on each axis of the target's frame.
BUDGET = 0.005  # Seconds a solve.

CHAINS = {
    "Panda": ("panda_description/urdf/panda.urdf", "panda_link0", "panda_link8"),
    "UR5": ("ur_description/urdf/ur5_robot.urdf", "base_link", "tool0"),
    "Baxter": ("baxter_description/urdf/baxter.urdf", "base", "right_gripper"),
    "PR2": ("pr2_description/urdf/pr2.urdf", "torso_lift_link", "r_wrist_roll_link"),
}


def bare_chain(path: str, base: str, tip: str) -> str:
    """A published URDF, cut down to one chain's kinematics so that every solver reads it alike."""
    package = importlib.metadata.distribution("example-robot-data")
    file = package.locate_file(f"cmeel.prefix/share/example-robot-data/robots/{path}")
    published = ElementTree.parse(str(file)).getroot()
    robot = ElementTree.Element("robot", name="chain")
    robot.append(ElementTree.Element("link", name=base))
    while tip != base:
        joint = published.find(f"joint/child[@link='{tip}']/..")
        joint[:] = [e for e in joint if e.tag in ("parent", "child", "origin", "axis", "limit")]
        robot[1:1] = [ElementTree.Element("link", name=tip), joint]
        tip = joint.find("parent").get("link")
    return ElementTree.tostring(robot, encoding="unicode")


class Robot:
    """One chain. Configurations are (count, joints) arrays, and poses (count, 4, 4)."""

    def __init__(self, name: str) -> None:
        self.name = name
        path, self.base, self.tip = CHAINS[name]
        self.urdf = bare_chain(path, self.base, self.tip)
        # As a revolute joint, a continuous one has an angle in Pinocchio, not a cosine and a sine.
        self._model = pinocchio.buildModelFromXML(self.urdf.replace('"continuous"', '"revolute"'))
        self._data = self._model.createData()
        self._frame = self._model.getFrameId(self.tip, pinocchio.BODY)
        joints = ElementTree.fromstring(self.urdf).findall("joint")
        kinds = [joint.get("type") for joint in joints if joint.get("type") != "fixed"]
        self.limited = np.array(kinds) != "continuous"
        # A continuous joint gets one turn to draw targets from, and may answer with any angle.
        self.lower = np.where(self.limited, self._model.lowerPositionLimit, -np.pi)
        self.upper = np.where(self.limited, self._model.upperPositionLimit, np.pi)
        self.seed = (self.lower + self.upper) / 2

    def targets(self, count: int, random: np.random.Generator) -> np.ndarray:
        return self.poses(random.uniform(self.lower, self.upper, (count, len(self.seed))))

    def poses(self, configurations: np.ndarray) -> np.ndarray:
        model, data = self._model, self._data
        poses = np.empty((len(configurations), 4, 4))
        for index, q in enumerate(configurations):
            pinocchio.forwardKinematics(model, data, q)
            poses[index] = pinocchio.updateFramePlacement(model, data, self._frame).homogeneous
        return poses

    def are_right(self, answers: np.ndarray, targets: np.ndarray, slack: float = 0) -> np.ndarray:
        """Which answers reach their target, at most `slack` past the limits. NaN does not."""
        poses = self.poses(answers)
        to_target = targets[:, :3, :3].transpose(0, 2, 1)
        shift = (to_target @ (poses - targets)[:, :3, 3:])[..., 0]
        turn = to_target @ poses[:, :3, :3]
        # For angles this small, the skew part is the rotation vector. The trace rules out π.
        twist = (turn - turn.transpose(0, 2, 1))[:, [2, 0, 1], [1, 2, 0]] / 2
        is_close = (np.abs(np.hstack([shift, twist])) <= TOLERANCE).all(axis=1)
        inside = (answers >= self.lower - slack) & (answers <= self.upper + slack)
        return is_close & (np.einsum("nii->n", turn) > 2) & inside[:, self.limited].all(axis=1)

    def score(self, solve_type: str, q: np.ndarray) -> float:
        """What a solve type ranks solutions by: least for `distance`, most for the others."""
        if solve_type == "distance":
            return float(np.sum((q - self.seed) ** 2))
        jacobian = pinocchio.computeFrameJacobian(
            self._model, self._data, q, self._frame, pinocchio.LOCAL_WORLD_ALIGNED
        )
        sigma = np.linalg.svd(jacobian, compute_uv=False)
        room = (q - self.lower) * (self.upper - q) / (self.upper - self.lower) ** 2
        penalty = -np.expm1(-np.prod(room[self.limited]))
        return float(penalty * (np.prod(sigma) if solve_type == "manip1" else sigma[-1] / sigma[0]))
