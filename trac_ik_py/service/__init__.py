"""What `ik_node` answers, apart from ROS: MoveIt's kinematics services, for a whole robot."""
