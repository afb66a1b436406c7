# frankarobotics/franka_ros2 v3, on Jazzy. Its libfranka speaks only to an FR3.
robot: fr3
joint_prefix: fr3_
# At a user stop or a reflex, it ends every controller, and with them the states.
silent_after_faults: true
robot_mode:
  name: franka_robot_state_broadcaster/robot_state
  type: franka_msgs/msg/FrankaRobotState
  field: robot_mode
set_load: {name: service_server/set_load, type: franka_msgs/srv/SetLoad}
set_thresholds:
  name: service_server/set_full_collision_behavior
  type: franka_msgs/srv/SetFullCollisionBehavior
recovery:
  - {name: action_server/error_recovery, type: franka_msgs/action/ErrorRecovery}
  - name: controller_manager/set_hardware_component_state
    type: controller_manager_msgs/srv/SetHardwareComponentState
    request: {name: FrankaHardwareInterface, target_state: {id: 3}}
  - name: controller_manager/switch_controller
    type: controller_manager_msgs/srv/SwitchController
    request:
      activate_controllers: [joint_state_broadcaster, franka_robot_state_broadcaster]
      strictness: 1
description: franka_bringup/urdf/franka_arm.urdf.xacro
xacro_arguments: {robot_type: fr3, hand: true}
hand_node: franka_gripper
manager: controller_manager/ros2_control_node
manager_parameters:
  robot_type: fr3
  load_gripper: true
  arm_prefix: ""
  # The robot's states set the pace. A manager that kept its own would answer them too late.
  overruns: {manage: false, print_warnings: false}
