"""What `./run` does: set up Python and ROS 2, then run a command. No part of the package."""
