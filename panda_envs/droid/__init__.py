"""DROID's set-up on any `Panda`: its actions, its controller and its `RobotEnv`."""

from panda_envs.droid.robot_env import RobotEnv

__all__ = ["RobotEnv"]
