"""The demo: a pick and place over real ROS 2 nodes."""
