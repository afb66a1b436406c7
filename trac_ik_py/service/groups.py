"""Answers IK requests for a robot's named groups of joints."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from trac_ik_py.chain import Chain
from trac_ik_py.errors import InputError
from trac_ik_py.kernels.layout import Array
from trac_ik_py.result import Reason
from trac_ik_py.service.codes import Code, RequestError
from trac_ik_py.service.constraints import Constraints, JointRange
from trac_ik_py.service.robot import Positions, Robot
from trac_ik_py.solver import TracIK

# Takes the positions of all moving joints, and returns what is wrong with them, or None.
Objection = Callable[[Positions], str | None]


@dataclass(frozen=True)
class Goal:
    """`link`, or the group's tip if that is empty, shall be at the 4x4 `target` in `frame`."""

    group: str
    link: str
    frame: str
    target: Array
    seed: Positions
    timeout: float
    constraints: Constraints = field(default_factory=Constraints)
    collision: Objection | None = None


def read_groups(text: str, root: str) -> dict[str, tuple[str, str]]:
    """The base and tip of each group in "name:tip, name:base:tip"."""
    groups = {}
    for entry in filter(str.strip, text.replace(";", ",").split(",")):
        name, *links = (part.strip() for part in entry.split(":"))
        if len(links) not in (1, 2):
            raise InputError(f"a group is written name:tip or name:base:tip, not '{entry}'")
        groups[name] = links[0] if len(links) == 2 else root, links[-1]
    return groups


class Groups:
    """Without any groups, a request names just a link, and the chain starts at the root."""

    def __init__(self, robot: Robot, groups: Mapping[str, tuple[str, str]]) -> None:
        self._robot = robot
        self._groups = {name: robot.chain(*links) for name, links in groups.items()}
        self.configure(1e-5, "speed")

    def configure(self, epsilon: float, solve_type: str) -> None:
        self._epsilon, self._solve_type = epsilon, solve_type
        self._solvers: dict[Chain, TracIK] = {}

    def solve(self, goal: Goal) -> dict[str, float]:
        """Positions of every moving joint. Those that the link does not need stay at the seed."""
        robot, chain = self._robot, self._chain(goal.group, goal.link)
        names, state = chain.joint_names, robot.completed(goal.seed)
        target = robot.frame_in_link(goal.frame, chain.base_link, goal.seed) @ goal.target
        limits = self._limits(chain, goal.constraints.joints, state)
        for each in goal.constraints.links:  # An unknown link is refused before any search.
            robot.link_in_frame(each.link, each.frame, state)
        objections: list[str] = []

        def is_valid(q: Array) -> bool:
            objection = self._objection(goal, state | dict(zip(names, q.tolist(), strict=True)))
            objections[:] = [objection] if objection else objections
            return not objection

        judged = goal.collision or goal.constraints.links
        if chain not in self._solvers:
            self._solvers[chain] = TracIK(chain, epsilon=self._epsilon, solve_type=self._solve_type)
        result = self._solvers[chain].solve(
            target,
            [state[name] for name in names],
            timeout=goal.timeout,
            limits=limits,
            is_valid=is_valid if judged else None,
        )
        if result.reason is Reason.IN_COLLISION:
            raise RequestError(
                Code.NO_IK_SOLUTION, f"every solution was rejected; in the last, {objections[0]}"
            )
        if not result.success:
            raise RequestError(
                Code.NO_IK_SOLUTION,
                f"no solution ({result.reason}); the closest is {result.position_error:.3g} m "
                f"and {result.rotation_error:.3g} rad away",
            )
        return robot.with_mimics(state | dict(zip(names, result.q.tolist(), strict=True)))

    def _chain(self, name: str, link: str) -> Chain:
        if not self._groups and not name:
            chain = self._robot.chain(self._robot.root, link)
        elif group := self._groups.get(name):
            chain = self._robot.chain(group.base_link, link or group.tip_link)
            if not set(chain.joint_names) <= set(group.joint_names):
                raise RequestError(
                    Code.INVALID_LINK_NAME, f"link '{link}' needs joints that are not in {name}"
                )
        else:
            allowed = f"one of {', '.join(self._groups)}"
            raise RequestError(
                Code.INVALID_GROUP_NAME,
                f"group_name must be {allowed if self._groups else 'empty, or set in `groups`'}, "
                f"not '{name}'",
            )
        if not chain.joint_names:
            raise RequestError(Code.INVALID_LINK_NAME, f"no joint moves link '{link}'")
        return chain

    def _limits(
        self, chain: Chain, ranges: tuple[JointRange, ...], state: Positions
    ) -> tuple[Array, Array] | None:
        """The chain's limits, narrowed to `ranges`. Other joints must be in theirs already."""
        lower, upper = np.array(chain.lower), np.array(chain.upper)
        for each in ranges:
            joint, low, high = self._robot.driver_range(each.joint, each.lower, each.upper)
            if joint in chain.joint_names:
                index = chain.joint_names.index(joint)
                lower[index], upper[index] = max(lower[index], low), min(upper[index], high)
                if lower[index] <= upper[index]:
                    continue
                cause = "it lies outside the joint's limits, or another constraint"
            elif low <= state[joint] <= high:
                continue
            else:
                cause = "the seed breaks it, and this request does not move that joint"
            raise RequestError(
                Code.INVALID_GOAL_CONSTRAINTS,
                f"the constraint on '{each.joint}' cannot be met: {cause}",
            )
        return (lower, upper) if ranges else None

    def _objection(self, goal: Goal, state: Positions) -> str | None:
        for each in goal.constraints.links:
            if not each.allows(self._robot.link_in_frame(each.link, each.frame, state)):
                return f"'{each.link}' breaks its {each.kind} constraint"
        return goal.collision(self._robot.with_mimics(state)) if goal.collision else None
