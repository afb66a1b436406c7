"""How the versions of the arm's protocol differ, by libfranka's source and Franka's manual."""

from typing import NamedTuple

from panda_core.errors import ParameterError
from panda_core.robot import FR3_BEFORE_5_9, FR3_FROM_5_9, PANDA, Robot

# The first and the last version of all that is not in every one.
_SPANS = {
    # Requests.
    "get_cartesian_limit": (4, 5),
    "set_filters": (4, 5),
    "load_model_library": (4, 9),
    "get_robot_model": (8, 10),
    # Statuses.
    "unsafe": (6, 10),
    "preempted_as_unsafe": (6, 10),
    # Fields of a request to move, of a command and of a state.
    "is_async": (10, 10),
    "max_velocities": (10, 10),
    "torques_are_finished": (7, 10),
    "O_ddP_O": (5, 10),
    "accelerometers": (10, 10),
    # Behaviour.
    "torques without a generator": (7, 10),
    "a range error for each generator": (4, 9),
    "stiffness and thresholds while stopped": (6, 10),
}


class Version(NamedTuple):
    """`robot` has the limits of the systems that speak it. A state has numbers of type `real`."""

    number: int
    robot: Robot
    error_count: int = 41
    real: str = "<f8"

    def has(self, name: str) -> bool:
        first, last = _SPANS.get(name, (self.number, self.number))
        return first <= self.number <= last


VERSIONS = {
    version.number: version
    for version in (
        Version(4, PANDA, error_count=37),  # libfranka 0.8
        Version(5, PANDA),  # 0.9
        Version(6, FR3_BEFORE_5_9),  # 0.10 to 0.13.2
        Version(7, FR3_BEFORE_5_9),  # 0.13.3 to 0.13.6
        Version(8, FR3_BEFORE_5_9),  # 0.14
        Version(9, FR3_BEFORE_5_9),  # 0.15 to 0.17
        Version(10, FR3_FROM_5_9, real="<f4"),  # From 0.18
    )
}


def versions_of(robot: Robot, only: int = 0) -> list[Version]:
    """Those that this kind of arm can have, oldest first, or `only` that one."""
    numbers = [number for number, each in VERSIONS.items() if each.robot.name == robot.name]
    if only and only not in numbers:
        other = f"; {only} needs --robot {VERSIONS[only].robot.name}" if only in VERSIONS else ""
        raise ParameterError(
            f"protocol must be from {numbers[0]} to {numbers[-1]} for the robot {robot.name}, "
            f"not {only}{other}"
        )
    return [VERSIONS[number] for number in ([only] if only else numbers)]
