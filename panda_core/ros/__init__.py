"""What every node needs. This is the only part of `panda_core` that imports ROS."""
