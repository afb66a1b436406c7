# The guard's defaults, which are the bridge's too. docs/hardware.md says what each means.
/**/bridge_guard:
  ros__parameters:
    driver: lcas
    state_timeout: 0.05
    heartbeat_timeout: 0.05
    switch_timeout: 3.0
    clocks_agree: true
    detect_frozen: true
    torque_limit: [40.0, 40.0, 40.0, 40.0, 8.0, 8.0, 8.0]
    torque_rate_limit: 950.0
