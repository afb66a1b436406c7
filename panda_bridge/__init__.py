"""The link to franka_ros2: the safety filter, the bridge node, its guard and a mock."""
