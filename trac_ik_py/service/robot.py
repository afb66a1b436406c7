"""A whole robot with named groups and a current state, which answers IK and FK by name."""

from collections.abc import Mapping, Sequence

from trac_ik_py.chain import Chain
from trac_ik_py.errors import nearest_names
from trac_ik_py.kernels.layout import Array
from trac_ik_py.service.codes import Code, RequestError
from trac_ik_py.solver import TracIK
from trac_ik_py.transforms import inverse
from trac_ik_py.tree import Tree

Positions = Mapping[str, float]

MAX_FK_LINKS = 1000


class Robot:
    """Kinematics with MoveIt's meanings. Whatever has no answer raises a `RequestError`.

    A request's joint positions are completed from the current state. A frame is a link, or the
    root if its name is empty; as with tf, it is where that link is in the *current* state. The
    request's positions place it only as far as the current ones have never been observed.

    Args:
        tree: The robot.
        groups: The tip link of each group. A group has the joints from the root to its tip.
    """

    def __init__(self, tree: Tree, groups: Mapping[str, str]) -> None:
        self._tree = tree
        self._groups = dict(groups)
        self._chains = {link: Chain(tree, tree.root, link) for link in tree.links}
        self._drivers = {joint.name: tree.driver(joint) for joint in tree.joints if joint.moves}
        self._mid_range = {
            name: position
            for chain in self._chains.values()
            for name, position in zip(chain.joint_names, chain.mid_range().tolist(), strict=True)
        }
        self._current: dict[str, float] = {}
        self._solvers: dict[str, TracIK] = {}
        self._epsilon = 1e-5

    @property
    def root(self) -> str:
        """The link that an empty frame stands for."""
        return self._tree.root

    @property
    def unobserved_joints(self) -> list[str]:
        """The independent joints whose current position is unknown."""
        return [name for name in self._mid_range if name not in self._current]

    def set_epsilon(self, epsilon: float) -> None:
        """Set the tolerance of later solves, in metres and radians."""
        self._epsilon = epsilon
        self._solvers.clear()

    def observe(self, positions: Positions) -> None:
        """Update the current state. Joints of other robots are passed over."""
        self._current.update(self._independent(positions))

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
            if failure and link not in self._chains:
                continue  # Looking for similar names is slow, and only one error is reported.
            try:
                chain = self._chain(link, Code.INVALID_LINK_NAME)
                poses.append((link, root_in_frame @ _fk(chain, state, Code.INVALID_ROBOT_STATE)))
            except RequestError as error:
                failure = failure or error
        return poses, failure

    def solve(
        self, group: str, link: str, frame: str, target: Array, seed: Positions, timeout: float
    ) -> dict[str, float]:
        """Return positions of every moving joint that put `link` at `target`, given in `frame`.

        An empty `link` is the group's tip. Joints outside the group stay at the seed. A joint
        that is neither in the seed nor observed starts at mid-range.
        """
        solver = self._solver(group, link)
        given = self._checked(seed)
        state = self._mid_range | self._current | given
        names = solver.joint_names
        target = self._frame_pose(frame, given) @ target
        result = solver.solve(target, [state[name] for name in names], timeout=timeout)
        if not result.success:
            raise RequestError(
                Code.NO_IK_SOLUTION,
                f"no solution ({result.reason}); the closest is {result.position_error:.3g} m "
                f"and {result.rotation_error:.3g} rad away",
            )
        state.update(zip(names, result.q.tolist(), strict=True))
        return {
            name: driver.multiplier * state[driver.joint] + driver.offset
            for name, driver in self._drivers.items()
        }

    def _solver(self, group: str, link: str) -> TracIK:
        if group not in self._groups:
            raise RequestError(
                Code.INVALID_GROUP_NAME,
                f"group_name must be one of {', '.join(self._groups)}, not '{group}'",
            )
        tip = self._groups[group]
        chain = self._chain(link or tip, Code.INVALID_LINK_NAME)
        if chain.joint_names != self._chains[tip].joint_names:
            raise RequestError(
                Code.INVALID_LINK_NAME, f"link '{link}' is not fixed to '{tip}', the tip of {group}"
            )
        if chain.tip_link not in self._solvers:
            self._solvers[chain.tip_link] = TracIK(chain, epsilon=self._epsilon)
        return self._solvers[chain.tip_link]

    def _chain(self, link: str, code: Code) -> Chain:
        if link not in self._chains:
            nearest = nearest_names(link, self._chains)
            raise RequestError(code, f"there is no link '{link}'; the nearest are {nearest}")
        return self._chains[link]

    def _frame_pose(self, frame: str, given: dict[str, float]) -> Array:
        chain = self._chain(frame.removeprefix("/") or self.root, Code.FRAME_TRANSFORM_FAILURE)
        return _fk(chain, given | self._current, Code.FRAME_TRANSFORM_FAILURE)

    def _checked(self, positions: Positions) -> dict[str, float]:
        for name in positions:
            if name not in self._drivers:
                nearest = nearest_names(name, self._drivers)
                raise RequestError(
                    Code.INVALID_ROBOT_STATE,
                    f"there is no moving joint '{name}'; the nearest are {nearest}",
                )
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
