from panda_control import Panda, pose_at

with Panda() as arm:
    arm.move_to_pose(pose_at(0.5, -0.15, 0.32))
    arm.move_linear(pose_at(0.5, -0.15, 0.22))
    arm.grasp(force=40)
    arm.move_linear(pose_at(0.5, -0.15, 0.32))
    arm.move_to_pose(pose_at(0.5, 0.2, 0.32))
    arm.move_linear(pose_at(0.5, 0.2, 0.22))
    arm.open()
    arm.move_linear(pose_at(0.5, 0.2, 0.32))
