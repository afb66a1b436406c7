"""Set-ups that are not the stock one, and the contract that each must keep, with or without ROS."""

import numpy as np

from panda_core.paths import PANDA_MJCF

TCP, BASE = '<site name="tcp" pos="0 0 0.1034"', '<body name="link0"'
JOINT1 = '<joint name="joint1" range="-2.8973 2.8973"'
JOINT3 = '<joint name="joint3" range="-2.8973 2.8973"'
ATTACHED = """<mujoco>
  <asset><model name="franka" file="panda.xml"/></asset>
  <worldbody>
    <body name="ball" pos="2 0 1"><freejoint/><geom size="0.02"/></body>
    <body name="stand" pos="0.2 -1 0.7" euler="20 -30 45">
      <attach model="franka" body="link0" prefix="arm/"/>
    </body>
  </worldbody>
</mujoco>"""
GEARED_TOOL = """<mujoco><worldbody>
  <geom type="box" size="0.03 0.02 0.01" pos="0 0 0.01" mass="0.4"/>
  <body pos="0.02 0 0.05" euler="0 30 0">
    <geom type="capsule" size="0.01 0.03" pos="0 0 0.03" mass="0.3"/>
    <site name="tcp" pos="0 0 0.08" euler="0 0 90"/>
  </body>
</worldbody></mujoco>"""


def changed(old, new):
    text = PANDA_MJCF.read_text()
    assert old in text
    return text.replace(old, new)


WALL = changed(BASE, f'{BASE} pos="1 2 1" euler="0 1.5708 0.4"')
NARROWED = changed(JOINT1, '<joint name="joint1" range="-0.3 0.4"')
# Settings of `Panda.simulated`. A text that starts with < is written to a file first.
SET_UPS = {
    "Panda": {},
    "FR3": {"robot": "fr3"},
    "no hand": {"tool": "none"},
    "the pen": {"tool": "pen.xml"},
    "a bent tool": {"tool": GEARED_TOOL},
    "a moved site": {"model": changed(TCP, '<site name="tcp" pos="0 0.1 0.05" quat="1 0 1 0"')},
    "on a wall": {"model": WALL},
    "an FR3 with a tool on a wall": {"model": WALL, "robot": "FR3", "tool": GEARED_TOOL},
    "upside down": {"model": changed(BASE, f'{BASE} pos="0 0 2" quat="0 1 0 0"')},
    "narrowed": {"model": NARROWED},
    "a locked joint": {"model": changed(JOINT3, '<joint name="joint3" range="-0.01 0.01"')},
    "a prefix": {"model": ATTACHED},
    "the second of two": {"model": "two_arms.xml", "arm": "right"},
}


def settings_of(name, folder):
    settings = dict(SET_UPS[name])
    for key, value in settings.items():
        if value.startswith("<"):
            settings[key] = folder / f"my_{key}.xml"
            settings[key].write_text(value)
    return settings


def assert_moves_arrive_and_holding_holds(arm, true_pose, holding_time=1.0):
    """`true_pose` gives the simulator's own pose of the TCP in the base's frame."""
    goal = arm.pose
    np.testing.assert_allclose(goal, true_pose(), atol=1e-4)
    for move, way in (arm.move_to_pose, (0.1, 0.08, -0.1)), (arm.move_linear, (0, -0.1, 0.05)):
        goal[:3, 3] += way
        move(goal)
        arm.wait(0.2)
        np.testing.assert_allclose(true_pose(), goal, atol=1e-4)
    arm.set_target(arm.pose)
    arm.wait(holding_time)
    np.testing.assert_allclose(true_pose(), goal, atol=1e-4)
    np.testing.assert_allclose(arm.pose, goal, atol=1e-4)
