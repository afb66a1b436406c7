"""Plans moves within the Panda's limits, without ROS."""
