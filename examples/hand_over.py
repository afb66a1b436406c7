"""One arm of two_arms.xml picks up a bar, and hands it to the other."""

from panda_control import Panda, pose_at

with Panda(arm="left") as left:
    right = left.world.arm("right")
    x, y, z = left.world.pose("bar")[:3, 3]
    left.move_to_pose(pose_at(x - 0.1, y, z + 0.1))
    left.move_linear(pose_at(x - 0.1, y, z))
    left.grasp(force=60)
    left.move_linear(pose_at(0.5, 0, 0.3))

    x, y, z = right.world.pose("bar")[:3, 3]  # Each arm has poses in its own base's frame.
    right.move_to_pose(pose_at(x - 0.1, y, z + 0.08))
    right.move_linear(pose_at(x - 0.1, y, z))
    right.grasp(force=60)
    left.open()
    left.move_linear(pose_at(0.45, 0, 0.45))

    right.move_linear(pose_at(0.35, -0.2, 0.015))
    right.open()
    right.move_linear(pose_at(0.35, -0.2, 0.15))
    print("the bar lies at", right.world.pose("bar")[:3, 3].round(3))
