# frankarobotics/franka_ros2 v3. Its libfranka cannot talk to a Panda, so this reaches only
# simulated and mock ones.
joint_prefix: fer_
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
xacro_arguments: {robot_type: fer, hand: true}
manager: controller_manager/ros2_control_node
manager_parameters: {robot_type: fer, load_gripper: true, arm_prefix: ""}
