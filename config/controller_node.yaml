# The controller's defaults. docs/control.md says what each means.
/**/controller_node:
  ros__parameters:
    mode: tracking
    model: ""
    on_hardware: false
    payload_mass: 0.0
    payload_center: [0.0, 0.0, 0.1034]
    tracking_frequency: 35.0
    joint_stiffness: [80.0, 80.0, 80.0, 80.0, 30.0, 20.0, 10.0]
    linear_stiffness: 600.0
    angular_stiffness: 30.0
    posture_stiffness: 5.0
    damping_ratio: 1.0
    max_linear_speed: 0.25
    max_angular_speed: 0.8
    max_force: 30.0
    max_moment: 5.0
    collision_force: 20.0
    velocity_timeout: 0.2
    torque_limit: [40.0, 40.0, 40.0, 40.0, 8.0, 8.0, 8.0]
    torque_rate_limit: 950.0
    velocity_share: 0.8
    box_lower: [-0.9, -0.9, 0.005]
    box_upper: [0.9, 0.9, 1.3]
    law_timeout: 0.02
