"""The controller's parameters."""

from dataclasses import dataclass

from panda_control.safety.limits import SafetyLimits
from panda_core.parameters import parameter
from panda_core.payload import PayloadSettings

MODES = "tracking", "joint_impedance", "floating", "released"


@dataclass(frozen=True)
class ContactSettings(PayloadSettings):
    """What the controller and the bridge both need to tell a collision."""

    collision_force: float = parameter(
        20.0, "The unexpected force in N that ends a motion. 0: none.", limits=(0, 1000), live=True
    )


@dataclass(frozen=True)
class ControllerSettings(SafetyLimits, ContactSettings):
    """The safety limits and `law_timeout` are for a client's control law in simulation."""

    mode: str = parameter(
        "tracking",
        "How the arm behaves; `released` leaves panda/joint_torques to another node.",
        choices=MODES,
        live=True,
    )
    model: str = parameter(
        "", "An MJCF whose arm gives the feed-forward. Empty: the published scene."
    )
    on_hardware: bool = parameter(
        False, "Work behind bridge_node, and leave the public actions to it and the driver."
    )
    tracking_frequency: float = parameter(
        35.0, "Natural frequency of the tracking error, in rad/s.", limits=(5, 60), live=True
    )
    joint_stiffness: tuple[float, ...] = parameter(
        (80.0, 80.0, 80.0, 80.0, 30.0, 20.0, 10.0),
        "The stiffness of joint impedance, in N·m/rad.",
        limits=(0, 600),
        live=True,
    )
    linear_stiffness: float = parameter(
        600.0, "The TCP's linear stiffness, in N/m.", limits=(0, 3000), live=True
    )
    angular_stiffness: float = parameter(
        30.0, "The TCP's angular stiffness, in N·m/rad.", limits=(0, 100), live=True
    )
    posture_stiffness: float = parameter(
        5.0,
        "The null space's stiffness towards the starting posture, in N·m/rad.",
        limits=(0, 50),
        live=True,
    )
    damping_ratio: float = parameter(
        1.0, "The impedance laws' damping ratio; 1 is critical.", limits=(0.3, 1.5), live=True
    )
    max_linear_speed: float = parameter(
        0.25, "The top speed of targets and twists, in m/s.", limits=(0.001, 1), live=True
    )
    max_angular_speed: float = parameter(
        0.8, "The top speed of targets and twists, in rad/s.", limits=(0.001, 2), live=True
    )
    max_force: float = parameter(
        30.0, "The Cartesian spring's largest pull, in N.", limits=(1, 80), live=True
    )
    max_moment: float = parameter(
        5.0, "The Cartesian spring's largest moment, in N·m.", limits=(0.1, 8), live=True
    )
    law_timeout: float = parameter(
        0.02,
        "Seconds by which a client's law may be late, as the bridge's command_timeout.",
        limits=(0.002, 10),
    )
    velocity_timeout: float = parameter(
        0.2, "Seconds for which a twist or a joint velocity lasts.", limits=(0.01, 1), live=True
    )
