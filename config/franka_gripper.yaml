# The hand lets go unless the final gap is within epsilon of the goal, so epsilon spans its travel.
/**:
  ros__parameters:
    joint_names: [panda_finger_joint1, panda_finger_joint2]
    state_publish_rate: 50
    feedback_publish_rate: 30
    default_speed: 0.1
    default_grasp_epsilon: {inner: 0.08, outer: 0.08}
