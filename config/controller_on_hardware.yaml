# Over controller_node.yaml. Softer, since a real loop through Python is some milliseconds late.
/**/controller_node:
  ros__parameters:
    on_hardware: true
    mode: joint_impedance
    tracking_frequency: 15.0
    # With less, friction would hold a joint farther from a move's goal than its tolerance.
    joint_stiffness: [40.0, 40.0, 40.0, 40.0, 24.0, 20.0, 16.0]
    linear_stiffness: 300.0
    angular_stiffness: 10.0
    posture_stiffness: 2.0
    damping_ratio: 0.7
    max_linear_speed: 0.1
    max_angular_speed: 0.4
    max_force: 15.0
    max_moment: 2.0
