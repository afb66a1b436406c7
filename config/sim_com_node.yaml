# The simulator's defaults. docs/simulator.md says what each means.
/**/sim_com_node:
  ros__parameters:
    model: ""
    robot: model
    tool: ""
    joints: ideal
    keyframe: ""
    control_period: 0.001
    command_timeout: 0.1
    integrator: model
    solver: model
    timestep: 0.0
    gravity_compensation: false
    lockstep: false
    real_time_factor: 1.0
    viewer: none
    viewer_port: 0
    position_noise: 0.0
    velocity_noise: 0.0
    effort_noise: 0.0
    noise_seed: 0
    state_delay: 0.0
    camera_quality: fast
    camera_width: 320
    camera_height: 240
    camera_rate: 10.0
    camera_hidden: ""
