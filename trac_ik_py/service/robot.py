"""A whole robot with a current state, whose joints and frames are found by name."""

import contextlib
from collections.abc import Mapping, Sequence

import numpy as np

from panda_core.spelling import nearest
from trac_ik_py.chain import Chain, middle_of
from trac_ik_py.errors import TracIKError
from trac_ik_py.kernels.layout import Array
from trac_ik_py.service.codes import Code, RequestError
from trac_ik_py.transforms import inverse
from trac_ik_py.tree import Mimic, Tree

Positions = Mapping[str, float]

MAX_FK_LINKS = 1000


class Robot:
    """Kinematics with MoveIt's meanings. Whatever has no answer raises a `RequestError`.

    A request's joint positions are completed from the current state. A frame is a link, or the
    root if its name is empty; as with tf, it is where that link is in the *current* state. The
    request's positions place it only as far as the current ones have never been observed.

    Args:
        tree: The robot.
        fixed_frames: Further frames, each with its 4x4 pose in the root.
    """

    def __init__(self, tree: Tree, fixed_frames: Mapping[str, Array] | None = None) -> None:
        self._tree = tree
        self._fixed_frames = {"": np.eye(4), **(fixed_frames or {})}
        self._chains: dict[tuple[str, str], Chain] = {}
        self._drivers: dict[str, Mimic] = {}
        self._mid_range: dict[str, float] = {}
        for joint in (joint for joint in tree.joints if joint.moves):
            # A faulty joint is refused when a request needs it, and need not stop the others.
            with contextlib.suppress(TracIKError):
                driver = tree.driver(joint)
                leader = tree.joint_by_name[driver.joint]
                self._mid_range[driver.joint] = middle_of(leader.lower, leader.upper)
                self._drivers[joint.name] = driver
        self._current: dict[str, float] = {}

    @property
    def root(self) -> str:
        """The link that an empty frame stands for."""
        return self._tree.root

    @property
    def moving_joints(self) -> list[str]:
        return list(self._drivers)

    @property
    def unobserved_joints(self) -> list[str]:
        """The independent joints whose current position is unknown."""
        return [name for name in self._mid_range if name not in self._current]

    def observe(self, positions: Positions) -> None:
        """Update the current state. Joints of other robots are passed over."""
        self._current.update(self._independent(positions))

    def completed(self, positions: Positions) -> dict[str, float]:
        """Every independent joint: as given, else as observed, else at mid-range."""
        return self._mid_range | self._current | self._checked(positions)

    def with_mimics(self, state: Positions) -> dict[str, float]:
        """Every moving joint, from the independent ones."""
        return {
            name: float(driver.multiplier * state[driver.joint] + driver.offset)
            for name, driver in self._drivers.items()
        }

    def driver_range(self, joint: str, lower: float, upper: float) -> tuple[str, float, float]:
        """The independent joint, and its range, that keeps `joint` between two positions."""
        driver = self._drivers.get(joint)
        if driver is None or not driver.multiplier:
            raise self._unknown_joint(joint, Code.INVALID_GOAL_CONSTRAINTS)
        low, high = sorted((end - driver.offset) / driver.multiplier for end in (lower, upper))
        return driver.joint, low, high

    def chain(self, base: str, tip: str, code: Code = Code.INVALID_LINK_NAME) -> Chain:
        if (base, tip) not in self._chains:
            try:
                self._chains[base, tip] = Chain(self._tree, base, tip)
            except TracIKError as error:
                raise RequestError(code, str(error)) from None
        return self._chains[base, tip]

    def frame_in_link(self, frame: str, link: str, seed: Positions) -> Array:
        """The pose of `frame`, where it is now, in `link`, where the seed puts it."""
        if frame.removeprefix("/") == link:
            return np.eye(4)
        root_in_link = self.link_in_frame(self.root, link, self.completed(seed))
        return root_in_link @ self._frame_pose(frame, self._checked(seed))

    def link_in_frame(self, link: str, frame: str, state: Positions) -> Array:
        """The pose of `link` in `frame`, with both where `state` puts them."""
        frame = frame.removeprefix("/")
        if frame in self._fixed_frames:
            pose = _fk(self.chain(self.root, link), state, Code.INVALID_ROBOT_STATE)
            return inverse(self._fixed_frames[frame]) @ pose
        self.chain(frame, frame, Code.FRAME_TRANSFORM_FAILURE)
        return _fk(self.chain(frame, link), state, Code.INVALID_ROBOT_STATE)

    def link_poses(
        self, links: Sequence[str], frame: str, positions: Positions
    ) -> tuple[list[tuple[str, Array]], RequestError | None]:
        """Return each link with the 4x4 pose, in `frame`, that it has at `positions`.

        A link without a pose is left out, and the first such link's error is returned too.
        """
        if not 1 <= len(links) <= MAX_FK_LINKS:
            raise RequestError(
                Code.INVALID_LINK_NAME,
                f"fk_link_names must have 1 to {MAX_FK_LINKS} links, not {len(links)}",
            )
        given = self._checked(positions)
        state, root_in_frame = self._current | given, inverse(self._frame_pose(frame, given))
        poses, failure = [], None
        for link in links:
            if failure and link not in self._tree.links:
                continue  # Looking for similar names is slow, and only one error is reported.
            try:
                chain = self.chain(self.root, link)
                poses.append((link, root_in_frame @ _fk(chain, state, Code.INVALID_ROBOT_STATE)))
            except RequestError as error:
                failure = failure or error
        return poses, failure

    def _frame_pose(self, frame: str, given: dict[str, float]) -> Array:
        frame = frame.removeprefix("/")
        if frame in self._fixed_frames:
            return self._fixed_frames[frame]
        chain = self.chain(self.root, frame, Code.FRAME_TRANSFORM_FAILURE)
        return _fk(chain, given | self._current, Code.FRAME_TRANSFORM_FAILURE)

    def _unknown_joint(self, name: str, code: Code) -> RequestError:
        names = nearest(name, self._drivers, 3)
        return RequestError(code, f"there is no moving joint '{name}'; the nearest are {names}")

    def _checked(self, positions: Positions) -> dict[str, float]:
        for name in positions:
            if name not in self._drivers:
                raise self._unknown_joint(name, Code.INVALID_ROBOT_STATE)
        return self._independent(positions)

    def _independent(self, positions: Positions) -> dict[str, float]:
        """Keep this robot's independent joints. A mimic joint stands in for an absent driver."""
        independent = {}
        for name, position in positions.items():
            driver = self._drivers.get(name)
            if driver is None or not driver.multiplier:
                continue
            if driver.joint == name or driver.joint not in positions:
                independent[driver.joint] = (position - driver.offset) / driver.multiplier
        return independent


def _fk(chain: Chain, state: Positions, code: Code) -> Array:
    if missing := [name for name in chain.joint_names if name not in state]:
        raise RequestError(
            code,
            f"cannot place '{chain.tip_link}': neither the request nor joint_states has given "
            + ", ".join(missing),
        )
    return chain.fk([state[name] for name in chain.joint_names])
