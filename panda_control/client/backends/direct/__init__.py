"""A real FR3 with no ROS: the loop around pylibfranka, its process, and the backend to it."""
