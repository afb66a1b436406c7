"""What the bridge and the guard share on ROS."""
