# The bridge's defaults. docs/hardware.md says what each means.
/**/bridge_node:
  ros__parameters:
    driver: lcas
    state_timeout: 0.05
    heartbeat_timeout: 0.05
    switch_timeout: 3.0
    clocks_agree: true
    detect_frozen: true
    torque_limit: [40.0, 40.0, 40.0, 40.0, 8.0, 8.0, 8.0]
    torque_rate_limit: 950.0
    model: ""
    robot: model
    tool: ""
    joints: identified
    arm: ""
    gravity_compensation: false
    command_timeout: 0.02
    enable_tolerance: [4.0, 4.0, 4.0, 4.0, 1.0, 1.0, 1.0]
    velocity_share: 0.8
    box_lower: [-0.9, -0.9, 0.005]
    box_upper: [0.9, 0.9, 1.3]
    payload_mass: 0.0
    payload_center: [0.0, 0.0, 0.1034]
    collision_force: 20.0
    gripper_action: ""
    gripper_states: ""
    gripper_joint: ""
    gripper_range: [0.0, 0.0]
    reflex_torques: [20.0, 20.0, 18.0, 18.0, 16.0, 14.0, 12.0]
    reflex_wrench: [20.0, 20.0, 20.0, 25.0, 25.0, 25.0]
