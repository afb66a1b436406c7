"""DROID's set-up on any `Panda`: its actions, its controller and its `RobotEnv`."""
