"""Chooses the driver of an arm's gripper."""

from collections.abc import Callable

from panda_bridge.driver.action_gripper import ActionGripper
from panda_bridge.driver.franka_hand import BridgedHand
from panda_bridge.driver.interface import Driver
from panda_bridge.driver.profiles import Profile
from panda_bridge.settings import BridgeSettings
from panda_control.hardware.hand import Hand
from panda_control.hardware.requests import Clock
from panda_core.errors import ParameterError
from panda_core.gripper import Gripper

_NO_ACTION = (
    "the bridge has no driver for this gripper; name its GripperCommand action in the "
    "parameter gripper_action"
)


def require_fitting(gripper: Gripper | None, action: str) -> None:
    """In another gripper's units, the goal that opens might be the one that closes."""
    if action and (not gripper or gripper.is_franka):
        fitted = "the Franka hand" if gripper else "no gripper"
        raise ParameterError(
            f"gripper_action is set, but the scene has {fitted}; "
            "give the gripper as the tool, such as tool:=robotiq_2f85"
        )


def hand_for(
    gripper: Gripper | None,
    report: Callable[[str], None],
    driver: Driver,
    settings: BridgeSettings,
    profile: Profile,
    clock: Clock,
) -> Hand:
    require_fitting(gripper, settings.gripper_action)
    if gripper and gripper.is_franka:
        return BridgedHand(gripper, report, driver, profile, settings.switch_timeout, clock)
    if gripper and settings.gripper_action:
        return ActionGripper(gripper, report, driver, settings, clock)
    return Hand(gripper, report, _NO_ACTION)
