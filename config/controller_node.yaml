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
