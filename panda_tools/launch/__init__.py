"""What the launch files are made of. Only `description` needs ROS."""
