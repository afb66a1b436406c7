"""What the bridge and the guard ask of a driver. `ros.driver` does it over ROS."""

from typing import Any, Protocol

import numpy as np

from panda_bridge.driver.profiles import Endpoint
from panda_control.commands import Command, Tolerances
from panda_control.hardware.requests import GripResult, Reply, Request
from panda_control.outcomes import Code, Outcome, Ticket
from panda_control.trajectory import Trajectory

REJECTED = Outcome(Code.REFUSED, "the controller behind the bridge rejected it; see its log")


class Driver(Protocol):
    """No method waits."""

    def is_there(self) -> bool:
        """Whether it takes switches and torques."""

    def knows(self, endpoint: Endpoint) -> bool:
        """Whether the endpoint's type is installed."""

    def serves(self, endpoint: Endpoint) -> bool: ...

    def take_mode(self) -> int | None:
        """The robot's newest mode, if one has arrived since the last call."""

    def send(self, torques: np.ndarray) -> None: ...

    def switch(self, activate: list[str], deactivate: list[str], strict: bool) -> Request[bool]:
        """Unless `strict`, a controller that is already as asked is no failure."""

    def list_controllers(self) -> Request[dict[str, list[str]]] | None:
        """The command interfaces that each active controller claims. None if that is not served."""

    def call(self, endpoint: Endpoint, **fields: object) -> Request[Reply]: ...

    def takes_trajectories(self) -> bool: ...

    def pack(self, trajectory: Trajectory, tolerances: Tolerances, origin: float | None) -> Any:
        """A goal for `follow`. It is slow for a long one, and any thread may call it.

        `origin` is the stamp of the trajectory's time zero. Without one, it starts on arrival.
        """

    def follow(self, goal: Any) -> Ticket: ...

    def cancel_trajectories(self) -> None:
        """Have the arm held where it is, however fast it moves and whoever sent the goal."""

    def takes_grips(self) -> bool: ...

    def grip(self, position: float, force: float) -> Request[GripResult]:
        """The driver's own gripper action, with the driven joint's position in its units."""


class Sender(Protocol):
    """`controller_node`, which carries out commands while torque is enabled."""

    @property
    def is_connected(self) -> bool: ...

    def send(self, command: Command) -> Ticket: ...
