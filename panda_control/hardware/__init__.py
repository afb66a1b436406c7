"""What the bridge and `Panda.connect` share about a real robot and its hand. No ROS."""
