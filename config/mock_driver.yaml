# The mock's defaults. docs/hardware.md says what each means.
/**/mock_driver:
  ros__parameters:
    driver: mock
    model: ""
    robot: model
    tool: ""
    joints: identified
    arm: ""
    payload_mass: 0.0
    payload_center: [0.0, 0.0, 0.1034]
    state_period: 0.001
    real_time_factor: 1.0
    switch_delay: 0.1
    keyframe: ""
    hand_homed: true
    gripper_action: ""
    gripper_states: ""
    gripper_joint: ""
    gripper_range: [0.0, 0.0]
    fault: none
