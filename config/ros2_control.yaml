# The driver's controllers. hardware.launch.py puts the profile's prefix on the joints' names.
/**/controller_manager:
  ros__parameters:
    update_rate: 1000
    thread_priority: 98  # As in franka_ros2's own configuration. The default is 50.
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    franka_robot_state_broadcaster:
      type: franka_robot_state_broadcaster/FrankaRobotStateBroadcaster
    panda_trajectory_controller:
      type: joint_trajectory_controller/JointTrajectoryController
    # Unlike the plain forward controller, this one writes zeros when it is deactivated.
    panda_effort_controller:
      type: effort_controllers/JointGroupEffortController

# Only franka_ros2's has this parameter. The bridge reads none of those topics.
/**/franka_robot_state_broadcaster:
  ros__parameters:
    convenience_publish_rate: 50

/**/panda_effort_controller:
  ros__parameters:
    joints: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7]

/**/panda_trajectory_controller:
  ros__parameters:
    joints: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7]
    command_interfaces: [effort]
    state_interfaces: [position, velocity]
    # Franka's own gains, from franka_ros2's MoveIt configuration.
    gains:
      panda_joint1: {p: 600.0, d: 30.0}
      panda_joint2: {p: 600.0, d: 30.0}
      panda_joint3: {p: 600.0, d: 30.0}
      panda_joint4: {p: 600.0, d: 30.0}
      panda_joint5: {p: 250.0, d: 10.0}
      panda_joint6: {p: 150.0, d: 10.0}
      panda_joint7: {p: 50.0, d: 5.0}
