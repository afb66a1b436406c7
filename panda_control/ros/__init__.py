"""What the controller node, the client and the bridge share on ROS."""
