# tenfoldpaper/multipanda_ros2, on Humble. Its services have the arm's name, even for one arm.
like: lcas
set_load: {name: panda_param_service_server/set_load, type: franka_msgs/srv/SetLoad}
set_thresholds:
  name: panda_param_service_server/set_full_collision_behavior
  type: franka_msgs/srv/SetFullCollisionBehavior
recovery:
  - {name: panda_error_recovery_service_server/error_recovery, type: franka_msgs/srv/ErrorRecovery}
