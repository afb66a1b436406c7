"""`panda-fci`: the control box on the wire that libfranka speaks. No ROS."""
