"""One control cycle: the command in force, the wrench estimate, collisions and the gripper."""
