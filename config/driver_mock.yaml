# Our mock, in MuJoCo. Only a payload and thresholds of your own need franka_msgs.
joint_prefix: panda_
robot_mode: {name: mock_driver/robot_mode, type: std_msgs/msg/UInt8, field: data}
set_load: {name: mock_driver/set_load, type: franka_msgs/srv/SetLoad}
set_thresholds:
  name: mock_driver/set_full_collision_behavior
  type: franka_msgs/srv/SetFullCollisionBehavior
recovery:
  - {name: mock_driver/error_recovery, type: std_srvs/srv/Trigger}
hand_move: {name: mock_driver/move, type: control_msgs/action/GripperCommand, field: command.position}
homing: {name: mock_driver/homing, type: std_srvs/srv/Trigger}
