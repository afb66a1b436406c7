# LCAS/franka_arm_ros2, on Humble. For a driver of your own, write `like: lcas` and what differs.
joint_prefix: panda_

# The only robot that it drives. It may be left out.
robot: panda

# A topic that holds libfranka's robot mode. Without its type installed, a user stop is not seen.
robot_mode:
  name: franka_robot_state_broadcaster/robot_state
  type: franka_msgs/msg/FrankaState
  field: robot_mode

set_load: {name: param_service_server/set_load, type: franka_msgs/srv/SetLoad}

# The service for the collision reflex. It may be left out.
set_thresholds:
  name: param_service_server/set_full_collision_behavior
  type: franka_msgs/srv/SetFullCollisionBehavior

# The services or actions that panda/recover calls, in order, each with an optional `request`.
# If the first is a service, its `success` must tell whether there was an error to clear.
recovery:
  - {name: error_recovery_service_server/error_recovery, type: franka_msgs/srv/ErrorRecovery}

# The service or action that panda/home_hand calls. This one is the default.
homing: {name: panda_gripper/homing, type: franka_msgs/action/Homing}

# The action that narrows the hand without a grasp, and its field for the gap. This one is the default.
hand_move: {name: panda_gripper/move, type: franka_msgs/action/Move, field: width, request: {speed: 0.1}}

# What the launch files start, as package/file and package/program.
description: franka_description/robots/panda_arm.urdf.xacro
xacro_arguments: {hand: true}
manager: franka_control2/franka_control2_node

# For sim.launch.py, the driver's own controllers file and the name of its hand's node. These are the defaults.
controllers: franka_bringup/config/controllers.yaml
hand_node: panda_gripper
