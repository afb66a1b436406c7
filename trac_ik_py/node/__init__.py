"""`ik_node`: MoveIt's `compute_ik` and `compute_fk` services, for the Panda or any other robot."""
