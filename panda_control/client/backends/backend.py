"""The two ports through which `Panda` reaches an arm and the world around it."""

import abc
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from panda_control.client.backends.lookouts import Lookouts
from panda_control.client.control_law import ControlLaw
from panda_control.commands import Command
from panda_control.motion.surroundings import SceneState
from panda_control.outcomes import Ticket
from panda_control.samples import Sample
from panda_control.settings import ContactSettings
from panda_core.arms import Arm
from panda_core.cameras import Frame, View
from panda_core.errors import PandaError
from panda_core.scene import Scene
from panda_core.scene.attachments import Attachment
from sim_com_node.claims import Claim

if TYPE_CHECKING:
    from sim_com_node import Simulator


class Joints(NamedTuple):
    """The state of the seven joints and any fingers, at `time` on the arm's clock."""

    position: np.ndarray
    velocity: np.ndarray
    time: float


class Survey(NamedTuple):
    """One instant of a world. `state` is where its bodies are, if that can be seen.

    `claims` are the arms' ways, the oldest first, and `claimed` is how many there have ever been.
    `placings` is what the world's was just before.
    """

    scene: Scene
    state: SceneState | None = None
    claims: Sequence[Claim] = ()
    claimed: int = 0
    placings: int = 0


class WorldPort(abc.ABC):
    """The scene and its objects, with poses in the world's frame.

    A real arm cannot see, so the methods that need a simulator refuse unless they are overridden.
    Any thread may call them. `placings` changes when a body is put somewhere in the same scene.
    """

    arm_name: str

    @property
    def placings(self) -> int:
        return 0

    @property
    @abc.abstractmethod
    def scene(self) -> Scene:
        """The scene as it was at the last `catch_up`, or later."""

    @property
    def arm(self) -> Arm:
        return self.scene.arm(self.arm_name)

    def catch_up(self) -> None:  # noqa: B027  (Only a remote scene can be out of date.)
        """Learn of the changes that others have made to the scene."""

    def show(self, way: Callable[[], np.ndarray]) -> None:  # noqa: B027  (Only RViz draws one.)
        """Draw the way of a plan's TCP, (n, 3)."""

    def survey(self) -> Survey:
        return Survey(self.scene)

    def snapshot(self) -> tuple[Scene, SceneState | None]:
        """One scene, and where its bodies are now if that can be seen."""
        return self.survey()[:2]

    def claim(self, claim: Claim) -> Survey:
        """Tell the other arms of a way. In the survey, the claims before it go first."""
        return self.survey()

    def release(self, key: str) -> None:  # noqa: B027  (Only a simulator keeps claims.)
        """End a claim, without waiting."""

    @abc.abstractmethod
    def add(self, name: str, mjcf: str, pose: np.ndarray) -> None: ...

    @abc.abstractmethod
    def place(self, name: str, pose: np.ndarray) -> None: ...

    @abc.abstractmethod
    def remove(self, name: str) -> None: ...

    @abc.abstractmethod
    def attach(self, attachment: Attachment) -> None: ...

    @abc.abstractmethod
    def detach(self, name: str) -> None:
        """End an object's attachment, or this arm's of something unknown. It moves nothing."""

    def pose(self, name: str) -> np.ndarray:
        raise needs_simulator(f"the pose of {name}, which can move,")

    def set_joint(self, name: str, position: float) -> None:
        raise needs_simulator(f"setting {name}")

    def camera(self, name: str, view: View) -> Frame:
        """`name` is the camera's on ROS."""
        raise needs_simulator("a picture")

    def reset(self) -> None:
        raise needs_simulator("a reset")


class Backend(abc.ABC):
    """The connection from `Panda` to one arm. Calls are serialised, with these exceptions.

    Any thread, or a signal handler, may `send` a `Withdrawal` or a `Cancel` at any time. Any
    thread may take a `sample` or the joints and use the `lookouts`, and a control law may `send` a
    `Grip`.
    """

    world: WorldPort
    is_real = False
    place = "in this process"  # Where the arm is, in words.
    must_be_closed = True  # Whether the end of the program must close it, if nothing else has.
    least_lead = 0.03  # Seconds of the arm's clock that a command may take to be in force.

    @property
    def simulator(self) -> "Simulator":
        raise PandaError("only an arm from Panda.simulated has a simulator in this process")

    @cached_property
    def lookouts(self) -> Lookouts:
        """They look soon after the world has changed, and after a command has ended."""
        return Lookouts()

    def look(self) -> None:
        """Have the lookouts look now, in this thread."""
        self.lookouts.look()

    def common_start(self) -> AbstractContextManager[float]:
        """Give a time at which moves that are sent meanwhile, to any arms, can all start."""
        raise needs_simulator("moving several arms together")

    @abc.abstractmethod
    def joints(self) -> Joints: ...

    def last_joints(self) -> Joints:
        """The newest that have arrived."""
        return self.joints()

    @abc.abstractmethod
    def sample(self, is_fresh: bool = True) -> Sample:
        """The present state; or, unless it `is_fresh`, the newest that has arrived."""

    def last_sample(self) -> Sample | None:
        """One that can be had without waiting, if there is one."""
        return None

    @abc.abstractmethod
    def listen(self, take: Callable[[Sample], None]) -> Callable[[bool], None]:
        """Pass the present state and each later one to `take`, until the result is called.

        With true, that first passes those up to the present. With false, it waits for nothing.
        """

    @abc.abstractmethod
    def run(self, law: ControlLaw, ticket: Ticket) -> None:
        """Return at once, and have `law` answer the states for as long as its command lasts."""

    @abc.abstractmethod
    def send(self, command: Command) -> Ticket:
        """Return at once. The answer comes on the ticket, and needs none of the arm's time."""

    @abc.abstractmethod
    def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        """Let up to `seconds` pass on the arm's clock, and tell whether the condition came true."""

    def glance(self) -> None:  # noqa: B027
        """Let a moment pass, on an arm whose time passes only inside calls."""

    @abc.abstractmethod
    def wrench(self) -> np.ndarray: ...

    @abc.abstractmethod
    def tare(self) -> None: ...

    @abc.abstractmethod
    def contact_settings(self) -> ContactSettings:
        """The arm's payload and collision threshold, whoever has set them."""

    @abc.abstractmethod
    def configure(self, values: Mapping[str, Any]) -> None:
        """Change live parameters of the controller. The values have been checked."""

    def enable_torque(self, enabled: bool) -> None:  # noqa: B027  (A simulator always takes them.)
        pass

    def recover(self) -> None:  # noqa: B027  (A simulator has no faults.)
        pass

    def home_hand(self) -> None:  # noqa: B027  (A simulated hand knows its travel.)
        pass

    def on_signals(self, stop: Callable[[], None]) -> AbstractContextManager:
        """Meanwhile, call `stop` before a signal ends a program that the arm would outlive."""
        return nullcontext()

    @abc.abstractmethod
    def of_arm(self, name: str) -> "Backend":
        """The backend of another arm of the scene."""

    @abc.abstractmethod
    def close(self) -> None: ...


def needs_simulator(wish: str) -> PandaError:
    return PandaError(f"{wish} needs a simulator, and this is a real arm or its mock")
