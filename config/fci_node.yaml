# The defaults of the control box under `sim.launch.py driver:=...`. See docs/ros2-control.md.
/**/fci_node:
  ros__parameters:
    model: ""
    robot: model
    tool: ""
    arm: ""
    joints: identified
    keyframe: ""
    payload_mass: 0.0
    payload_center: [0.0, 0.0, 0.1034]
    hand_homed: true
    address: 127.0.0.1
    protocol: 0
    locked: false
    lockstep: false
    patience: 0.5
    viewer: none
    record: ""
    video: ""
    force: false
    camera_quality: fast
    camera_width: 320
    camera_height: 240
    camera_rate: 10.0
    camera_hidden: ""
    bridged: false
