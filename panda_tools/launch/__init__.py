"""What the launch files are made of. Only `description` and `drivers` need ROS."""
