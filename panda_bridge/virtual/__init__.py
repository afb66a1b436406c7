"""The virtual control box: the robot and its hand, behind both `mock` and `fci`. No ROS."""
