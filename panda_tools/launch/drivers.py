"""Starts a real driver's programs. Their own launch files would load their own controllers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import xacro

from panda_bridge.driver import profiles
from panda_bridge.driver.profiles import DRIVER_GRIPPER_ACTION, EFFORT_CONTROLLER, Profile
from panda_control.hardware.gains import CONTROLLERS_FILE, HOLDING_CONTROLLER
from panda_core.errors import ParameterError
from panda_core.gripper import FINGER_JOINTS
from panda_core.robot import PANDA
from panda_tools.launch.programs import Factory, Program, kept_file

_HAND_SWITCHES = "hand", "load_gripper"
_NO_DRIVER = "source the driver's workspace"
_OWN_HAND_FILE = "config/franka_gripper_node.yaml"


class Driver:
    """Makes the programs of a driver for the robot at `address`. `urdf` is its description."""

    def __init__(
        self, factory: Factory, profile: Profile, address: str, is_fake: bool = False
    ) -> None:
        self._factory, self._profile = factory, profile
        self._address, self._is_fake = address, is_fake
        arm = factory.scene.arm(factory.settings.main_settings().arm)
        profile.require_robot(arm.robot.name)
        self._has_hand = bool(arm.gripper and arm.gripper.is_franka)
        for package in profile.manager.partition("/")[0], "controller_manager":
            factory.require(package, _NO_DRIVER)
        self._hand_share = factory.require("franka_gripper", _NO_DRIVER) if self._has_hand else None
        self.urdf = self._description()

    def manager(self, files: Sequence[Path], topic: str, publisher: str) -> list[Program]:
        """With the broadcasters, and a node called `publisher` that has `urdf` on `topic`."""
        factory, description = self._factory, {"robot_description": self.urdf}
        package, _, executable = self._profile.manager.partition("/")
        unheard = [(name, "~/" + name.strip("/")) for name in ("joint_states", "/tf", "/tf_static")]
        return [
            factory.program(
                package,
                executable,
                *files,
                self._fitted(self._profile.manager_parameters) | description,
                remappings=[
                    ("joint_states", profiles.STATE_TOPIC),
                    *((name, topic) for name in ("robot_description", "~/robot_description")),
                ],
                last_words="the driver has ended, and so does the launch",
            ),
            # Jazzy's manager takes the description from a topic. TF comes from our own model.
            factory.program(
                "robot_state_publisher",
                "robot_state_publisher",
                description,
                name=publisher,
                remappings=[("robot_description", topic), *unheard],
            ),
            self.spawner(
                "joint_state_broadcaster", *["franka_robot_state_broadcaster"] * (not self._is_fake)
            ),
        ]

    def spawner(self, *words: str, **options: Any) -> Program:
        return self._factory.program("controller_manager", "spawner", arguments=words, **options)

    def for_bridge(self, bridge: list[Program]) -> list[Program]:
        """The hand's driver and our controllers. `bridge` starts once those are loaded."""
        # The bridge serves this action. Humble can rename one only part by part.
        moved = [
            (f"~/gripper_action/_action/{part}", f"{DRIVER_GRIPPER_ACTION}/_action/{part}")
            for part in ("send_goal", "cancel_goal", "get_result", "feedback", "status")
        ]
        return [
            *self._hand(profiles.GRIPPER_FILE, name="panda_gripper", remappings=moved),
            self.spawner(HOLDING_CONTROLLER, EFFORT_CONTROLLER, "--inactive", then=bridge),
        ]

    def own_hand(self) -> list[Program]:
        """The hand's driver, as the driver's own launch file starts it."""
        if not self._hand_share:
            return []
        own = self._hand_share / _OWN_HAND_FILE
        joints = {"joint_names": list(map(self._profile.renamed, FINGER_JOINTS))}
        file = own if own.is_file() else profiles.GRIPPER_FILE
        return self._hand(file, joints, name=self._profile.hand_node)

    def our_controllers(self) -> str:
        """The text of our controllers file, with the driver's names for the joints."""
        text = CONTROLLERS_FILE.read_text()
        return text.replace(f"{PANDA.prefix}joint", f"{self._profile.joint_prefix}joint")

    def _hand(self, *parameters: Path | dict, **options: Any) -> list[Program]:
        program = "fake_gripper_state_publisher.py" if self._is_fake else "franka_gripper_node"
        address = {"robot_ip": self._address or "none"}
        hand = self._factory.program("franka_gripper", program, *parameters, address, **options)
        return [hand] if self._has_hand else []

    def _description(self) -> str:
        package, _, file = self._profile.description.partition("/")
        source = self._factory.require(package, _NO_DRIVER) / file
        values = self._fitted(self._profile.xacro_arguments)
        values |= {"robot_ip": self._address, "use_fake_hardware": self._is_fake}
        arguments = {
            name: str(value).lower() if isinstance(value, bool) else str(value)
            for name, value in values.items()
        }
        try:
            return str(xacro.process_file(str(source), mappings=arguments).toxml())
        except (xacro.XacroException, ExpatError, OSError) as error:
            cause = " ".join(str(error).split())
            raise ParameterError(f"the description {source} cannot be read: {cause}") from None

    def _fitted(self, values: dict[str, Any]) -> dict[str, Any]:
        return values | {name: self._has_hand for name in _HAND_SWITCHES if name in values}


def driver_programs(factory: Factory, profile: Profile, bridge: list[Program]) -> list[Program]:
    """Those of a real robot."""
    address = factory.settings.given["robot_ip"]
    is_fake = factory.settings.wants("use_fake_hardware")
    if not address and not is_fake:
        raise ParameterError("give robot_ip:=ADDRESS, or rehearse with driver:=mock")
    driver = Driver(factory, profile, address, is_fake)
    files = [kept_file(driver.our_controllers(), ".yaml")]
    manager = driver.manager(files, "franka/robot_description", "franka_description_publisher")
    return manager + driver.for_bridge(bridge)
