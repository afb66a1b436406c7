"""Clears five objects, among them a mug, from a bin into a bowl. Those three are concave meshes."""

import tempfile
from pathlib import Path

import numpy as np
import trimesh
from trimesh.creation import box, revolve

from panda_control import Box, Cylinder, Mesh, Panda, pose_at

BIN, BOWL = (0.5, -0.22, 0), (0.5, 0.22, 0)
ABOVE = 0.25


def write_meshes(folder: Path) -> None:
    """In millimetres, as CAD programs save them. The first two are outlines, turned about z."""
    bin_ = revolve([(0, 0), (200, 0), (220, 70), (213, 70), (194, 5), (0, 5)], sections=4)
    bin_.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 4, (0, 0, 1)))
    outline = (0, 0), (130, 0), (165, 25), (180, 70), (174, 70), (160, 29), (128, 6), (0, 6)
    bowl = revolve(outline, sections=16)
    cup = revolve([(0, 0), (30, 0), (30, 65), (26, 65), (26, 5), (0, 5)], sections=16)
    corners = [(28, 12), (48, 19)], [(48, 12), (55, 55)], [(28, 48), (48, 55)]
    handle = [box(bounds=[(x, -5, z) for x, z in ends]) for ends in corners]
    for name, mesh in ("bin", bin_), ("bowl", bowl), ("mug", cup + handle):
        mesh.export(folder / f"{name}.stl")


def set_up(arm: Panda, folder: Path) -> dict[str, float]:
    """Return each object with the height above its origin at which to grasp it."""
    write_meshes(folder)
    arm.world.add("bin", Mesh(folder / "bin.stl", scale=0.001), BIN, fixed=True)
    arm.world.add("bowl", Mesh(folder / "bowl.stl", scale=0.001, mass=0.6), BOWL)
    things = {
        "mug": (Mesh(folder / "mug.stl", scale=0.001, mass=0.15), (0, 0, 0.006), 0.05),
        "can": (Cylinder(0.02, 0.06, color=(0.8, 0.2, 0.2)), (-0.09, 0.05, 0.036), 0.01),
        "cube": (Box(0.04, 0.04, 0.04, color=(0.2, 0.7, 0.3)), (-0.09, -0.05, 0.026), 0),
        "brick": (Box(0.05, 0.03, 0.04, color=(0.9, 0.7, 0.1)), (0.095, 0.05, 0.026), 0),
        "puck": (Cylinder(0.022, 0.03), (0.095, -0.05, 0.021), 0.003),
    }
    for name, (source, place, _) in things.items():
        arm.world.add(name, source, np.add(BIN, place))
    arm.wait(0.2)
    return {name: height for name, (_, _, height) in things.items()}


def clear_bin(arm: Panda, grasp_heights: dict[str, float]) -> None:
    places = (0, 0), (-0.075, 0.05), (-0.075, -0.05), (0.08, 0.05), (0.08, -0.05)
    for (name, height), place in zip(grasp_heights.items(), places, strict=True):
        x, y, z = arm.world.pose(name)[:3, 3]
        arm.move_to_pose(pose_at(x, y, ABOVE))
        arm.move_linear(pose_at(x, y, z + height))
        arm.grasp(force=20)
        arm.move_linear(pose_at(x, y, ABOVE))
        x, y = np.add(BOWL[:2], place)
        arm.move_to_pose(pose_at(x, y, ABOVE))
        arm.move_linear(pose_at(x, y, z + height + 0.01))
        arm.open()
        arm.move_linear(pose_at(x, y, ABOVE))


if __name__ == "__main__":
    with Panda.simulated() as arm, tempfile.TemporaryDirectory() as folder:
        heights = set_up(arm, Path(folder))
        clear_bin(arm, heights)
        for name in heights:
            print(f"{name} is at {arm.world.pose(name)[:3, 3].round(3)}")
