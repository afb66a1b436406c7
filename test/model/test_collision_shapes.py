"""Our primitives against Franka's collision meshes. Run with -s to see the figures."""

import mujoco
import numpy as np
import pytest
import trimesh

from panda_core import robot
from panda_core.gripper import FRANKA_HAND
from panda_core.meshes.packages import find_mesh_package, mesh_name
from panda_core.paths import PANDA_MJCF

BODIES = [*(f"link{number}" for number in range(8)), "hand", "left_finger", "right_finger"]
BOX, CAPSULE = mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_CAPSULE


def mesh_file(body):
    package = find_mesh_package()
    assert package, "these tests need the `meshes` extra"
    return package.folder / "collision" / f"{mesh_name(body)}.stl"


def primitives(model, body):
    """Each geom's type, size, and 4x4 pose in its body."""
    for index in np.flatnonzero(model.geom_bodyid == model.body(body).id):
        pose = trimesh.transformations.quaternion_matrix(model.geom_quat[index])
        pose[:3, 3] = model.geom_pos[index]
        yield mujoco.mjtGeom(model.geom_type[index]), model.geom_size[index], pose


def distance_outside(points, kind, size, pose):
    local = abs((points - pose[:3, 3]) @ pose[:3, :3])
    if kind == BOX:
        return np.linalg.norm((local - size).clip(0), axis=1)
    radial, axial = np.hypot(local[:, 0], local[:, 1]), (local[:, 2] - size[1]).clip(0)
    if kind == CAPSULE:
        return (np.hypot(radial, axial) - size[0]).clip(0)
    return np.hypot((radial - size[0]).clip(0), axial)


def outermost_points(kind, size, pose):
    """A primitive's corners, rims or caps: where it is farthest from any convex mesh."""
    if kind == BOX:
        return trimesh.creation.box(2 * size, pose).vertices
    if kind == CAPSULE:
        local = trimesh.creation.icosphere(3, size[0]).vertices.copy()
        local[:, 2] += np.copysign(size[1], local[:, 2])
        return trimesh.transform_points(local, pose)
    return trimesh.creation.cylinder(size[0], 2 * size[1], sections=128, transform=pose).vertices


@pytest.mark.parametrize("body", BODIES)
def test_primitives_cover_the_mesh_to_within_5_mm(model, body):
    mesh = trimesh.load_mesh(mesh_file(body))
    surface = trimesh.sample.sample_surface(mesh, 30_000, seed=3)[0]
    depth = np.random.default_rng(3).random((len(surface), 1))
    points = np.vstack([mesh.vertices, surface, surface + depth * (mesh.centroid - surface)])
    gaps = np.min([distance_outside(points, *shape) for shape in primitives(model, body)], axis=0)
    print(f"{body}: uncovered by {1e3 * gaps.max():.1f} mm")
    assert gaps.max() < 0.005


@pytest.mark.parametrize("body", BODIES)
def test_primitives_stick_out_no_more_than_2_cm(model, body):
    mesh = trimesh.load_mesh(mesh_file(body))
    assert mesh.volume == pytest.approx(mesh.convex_hull.volume, rel=1e-3)
    points = np.vstack([outermost_points(*shape) for shape in primitives(model, body)])
    plane_offsets = np.sum(mesh.face_normals * mesh.triangles_center, axis=1)
    outside = points[(points @ mesh.face_normals.T > plane_offsets).any(axis=1)]
    excess = trimesh.proximity.closest_point_naive(mesh, outside)[1].max()
    print(f"{body}: sticks out by {1e3 * excess:.1f} mm")
    assert excess < 0.02


def collides(model, data, qpos):
    data.qpos = qpos
    mujoco.mj_kinematics(model, data)
    mujoco.mj_collision(model, data)
    return data.ncon > 0


@pytest.mark.parametrize("finger", [0, FRANKA_HAND.widest / 2])
def test_nothing_touches_at_or_near_ready(model, data, finger):
    offsets = np.random.default_rng(4).uniform(-0.3, 0.3, (200, 7))
    for q in [robot.READY, *(robot.READY + offsets)]:
        assert not collides(model, data, [*q, finger, finger])


def test_self_collisions_agree_with_the_meshes():
    spec = mujoco.MjSpec.from_file(str(PANDA_MJCF))
    ours = spec.compile()
    for geom in list(spec.geoms):
        spec.delete(geom)
    for body in BODIES:
        spec.add_mesh(name=body, file=str(mesh_file(body)))
        spec.body(body).add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=body)
    states = np.random.default_rng(5).uniform(*ours.jnt_range.T, (20_000, 9))
    states[:, 8] = states[:, 7]

    def verdicts(model):
        data = mujoco.MjData(model)
        return np.array([collides(model, data, state) for state in states])

    found, real = verdicts(ours), verdicts(spec.compile())
    false, missed = np.mean(found & ~real), np.mean(real & ~found)
    print(f"meshes collide in {real.mean():.2%}; false {false:.2%}; missed {missed:.2%}")
    assert real.mean() > 0.05
    assert false < 0.015
    assert missed < 0.004
