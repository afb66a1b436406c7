"""Compile the collision check ahead of its first use: `python -m panda_core.collision.warmup`."""

import mujoco

from panda_core.collision.fixed import CollisionChecker

_ROBOT = '<mujoco><worldbody><body><joint name="a"/><geom size="1"/></body></worldbody></mujoco>'

if __name__ == "__main__":
    CollisionChecker(mujoco.MjModel.from_xml_string(_ROBOT), ["a"])
