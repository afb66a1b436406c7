"""Servo's settings. A model of Humble's arithmetic drives our controller with them."""

import numpy as np
import pytest
from rig import Rig

from panda_control.commands import StreamPart
from panda_core.scene import Scene
from panda_tools.launch.moveit import servo_parameters

SPEED = 0.3


def test_only_jazzy_is_told_to_turn_its_filter_off():
    jazzy, humble = (
        servo_parameters(Scene("panda.xml"), "", distro)["moveit_servo"]
        for distro in ("jazzy", "humble")
    )
    assert (jazzy["use_smoothing"], jazzy["command_in_type"]) == (False, "speed_units")
    assert "use_smoothing" not in humble


@pytest.mark.parametrize("age", [0, 0.015])
def test_through_humbles_filter_the_arm_has_the_commanded_speed(age):
    """Humble adds a step to the measured state, which is `age` old, and low-passes the sum."""
    rig = Rig("panda.xml")
    settings = servo_parameters(rig.simulator.scene, "", "humble")
    servo, coefficient = settings["moveit_servo"], settings.get("butterworth_filter_coeff", 1.5)
    assert coefficient > 1
    period = servo["publish_period"]
    scale = servo["scale"]["joint"] if servo["command_in_type"] == "unitless" else 1
    last = filtered = rig.q[:7]
    speeds = []
    for _ in range(40):
        measured = rig.q[:7]
        rig.wait(age)
        wanted = measured + scale * SPEED * period * np.eye(7)[0]
        filtered = (last + wanted + (coefficient - 1) * filtered) / (1 + coefficient)
        last, point = wanted, [filtered, (filtered - measured) / period, np.full(7, np.nan)]
        rig.controller.start(StreamPart(np.array([period]), np.array([point])))
        rig.wait(period - age)
        speeds.append(rig.joints()[1][0] / SPEED)
    print(f"it settles at {speeds[-1]:.2f} of the speed, and peaks at {max(speeds):.2f}")
    assert 0.9 < speeds[-1] < 1.05 and max(speeds) < 1.15
