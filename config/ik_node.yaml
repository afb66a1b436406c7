# The defaults of ik_node. docs/ik-service.md says what each means.
/**/ik_node:
  ros__parameters:
    urdf: ""
    robot_description: ""
    description_topic: ""
    groups: ""
    model: ""
    wait_for_scene: false
    solve_type: speed
    timeout: 0.05
    max_timeout: 1.0
    epsilon: 1.0e-5
