"""Find the red cube in the wrist camera's picture, and pick it up."""

import numpy as np

from panda_control import Panda, pose_at


def find_cube(frame):
    """The centre of its top, and its yaw."""
    red, green, blue = frame.rgb.astype(int).transpose(2, 0, 1)
    v, u = np.nonzero(red > 2 * np.maximum(green, blue))
    rays = np.linalg.solve(frame.intrinsics, [u, v, np.ones_like(u)])
    points = (frame.pose[:3, :3] @ (rays * frame.depth[v, u])).T + frame.pose[:3, 3]
    top = points[points[:, 2] > points[:, 2].max() - 0.002]
    x, y, _ = (top - top.mean(axis=0)).T
    # A square's corners stand out in the fourth power of its points, whichever way it is turned.
    return top.mean(axis=0), np.angle(-np.sum((x + 1j * y) ** 4)) / 4


def see_and_pick(arm):
    arm.move_to_pose(pose_at(0.5, -0.1, 0.55))
    (x, y, z), yaw = find_cube(arm.world.camera("wrist", width=320, height=240))
    arm.move_to_pose(pose_at(x, y, z + 0.08, yaw))
    arm.move_linear(pose_at(x, y, z - 0.02, yaw))
    arm.grasp(force=40)
    arm.move_linear(pose_at(x, y, z + 0.08, yaw))


if __name__ == "__main__":
    with Panda() as arm:
        see_and_pick(arm)
