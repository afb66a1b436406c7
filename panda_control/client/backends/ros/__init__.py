"""How `Panda` reaches an arm over ROS."""
