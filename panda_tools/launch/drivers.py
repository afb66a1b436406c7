"""Starts a real driver's programs. Their own launch files would load their own controllers."""

from pathlib import Path
from typing import Any

import xacro

from panda_bridge.driver import profiles
from panda_bridge.driver.profiles import DRIVER_GRIPPER_ACTION, EFFORT_CONTROLLER, Profile
from panda_control.hardware.gains import CONTROLLERS_FILE, HOLDING_CONTROLLER
from panda_core.errors import ParameterError
from panda_core.robot import PANDA
from panda_tools.launch.programs import Factory, Program, kept_file

_HAND_SWITCHES = "hand", "load_gripper"
_NO_DRIVER = "source the driver's workspace"
_DESCRIPTION_TOPIC = "franka/robot_description"


def driver_programs(factory: Factory, profile: Profile, then: list[Program]) -> list[Program]:
    """`then` starts once our controllers are loaded."""
    address, is_fake = (
        factory.settings.given["robot_ip"],
        factory.settings.wants("use_fake_hardware"),
    )
    if not address and not is_fake:
        raise ParameterError("give robot_ip:=ADDRESS, or rehearse with driver:=mock")
    manager_package, _, manager = profile.manager.partition("/")
    description_package, _, file = profile.description.partition("/")
    arm = factory.scene.arm(factory.settings.values("bridge_node").get("arm", ""))
    profile.require_robot(arm.robot.name)
    has_hand = bool(arm.gripper and arm.gripper.is_franka)
    packages = manager_package, description_package, "controller_manager"
    for package in *packages, *["franka_gripper"] * has_hand:
        factory.require(package, _NO_DRIVER)

    def fitted(values: dict[str, Any]) -> dict[str, Any]:
        return values | {name: has_hand for name in _HAND_SWITCHES if name in values}

    arguments = {
        name: str(value).lower() for name, value in fitted(profile.xacro_arguments).items()
    }
    arguments |= {"robot_ip": address, "use_fake_hardware": str(is_fake).lower()}
    source = factory.require(description_package, _NO_DRIVER) / file
    urdf = xacro.process_file(str(source), mappings=arguments).toxml()
    description = {"robot_description": urdf}

    def spawner(*words: str, **options: Any) -> Program:
        return factory.program("controller_manager", "spawner", arguments=words, **options)

    return [
        factory.program(
            manager_package,
            manager,
            _controllers_file(profile),
            description | fitted(profile.manager_parameters),
            remappings=[
                ("joint_states", profiles.STATE_TOPIC),
                *(
                    (topic, _DESCRIPTION_TOPIC)
                    for topic in ("robot_description", "~/robot_description")
                ),
            ],
            last_words="the driver has ended, and so does the launch",
        ),
        # Jazzy's manager takes the description from a topic. TF comes from our own model.
        factory.program(
            "robot_state_publisher",
            "robot_state_publisher",
            description,
            name="franka_description_publisher",
            remappings=[
                ("robot_description", _DESCRIPTION_TOPIC),
                *(
                    (topic, "~/" + topic.strip("/"))
                    for topic in ("joint_states", "/tf", "/tf_static")
                ),
            ],
        ),
        *([_hand_driver(factory, address, is_fake)] if has_hand else []),
        spawner(
            "joint_state_broadcaster", *([] if is_fake else ["franka_robot_state_broadcaster"])
        ),
        spawner(HOLDING_CONTROLLER, EFFORT_CONTROLLER, "--inactive", then=then),
    ]


def _hand_driver(factory: Factory, address: str, is_fake: bool) -> Program:
    return factory.program(
        "franka_gripper",
        "fake_gripper_state_publisher.py" if is_fake else "franka_gripper_node",
        profiles.GRIPPER_FILE,
        {"robot_ip": address or "none"},
        name="panda_gripper",
        # The bridge serves this action. Humble can rename one only part by part.
        remappings=[
            (f"~/gripper_action/_action/{part}", f"{DRIVER_GRIPPER_ACTION}/_action/{part}")
            for part in ("send_goal", "cancel_goal", "get_result", "feedback", "status")
        ],
    )


def _controllers_file(profile: Profile) -> Path:
    text = CONTROLLERS_FILE.read_text()
    return kept_file(text.replace(f"{PANDA.prefix}joint", f"{profile.joint_prefix}joint"), ".yaml")
