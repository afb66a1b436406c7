"""Clouds of points as obstacles, judged point by point with NumPy."""

import copy

import mujoco
import numpy as np
import pytest

from benchmarks.planning import FINGERS, rows_of
from panda_control import Box, Panda, PlanningError, pose_at
from panda_control.motion.planner import Planner
from panda_control.motion.sampling import evenly_spaced
from panda_core.cameras import Frame
from panda_core.collision.checker import Checker
from panda_core.collision.shapes import shapes_of
from panda_core.collision.trees import Cloud
from panda_core.errors import ParameterError
from panda_core.model import start_of
from panda_core.robot import PANDA, READY
from panda_core.scene import Scene
from panda_core.spatial import pose_from

CELL_DIAGONAL = 0.005 * 3**0.5
BRICK = " ".join(
    f"{x} {y} {z}" for x in (-0.01, 0.01) for y in (-0.03, 0.03) for z in (-0.06, 0.06)
)
GEOMS = (
    'type="box" size="0.05 0.02 0.1"',
    'type="sphere" size="0.04"',
    'type="capsule" size="0.02 0.06"',
    'type="cylinder" size="0.05 0.02"',
    'type="mesh" mesh="brick"',
)
SHAPES = mujoco.MjModel.from_xml_string(
    f'<mujoco><asset><mesh name="brick" vertex="{BRICK}"/></asset><worldbody>'
    + "".join(f'<body><joint/><geom {each} conaffinity="0"/></body>' for each in GEOMS)
    + "</worldbody></mujoco>"
)


def distances(model, data, geom, points):
    """Of each point from a primitive, or from a mesh that is a box. Inside, they are zero."""
    local = np.abs((points - data.geom_xpos[geom]) @ data.geom_xmat[geom].reshape(3, 3))
    kind, size = mujoco.mjtGeom(model.geom_type[geom]).name[7:], model.geom_size[geom]
    if kind in ("BOX", "MESH"):
        return np.linalg.norm((local - size).clip(0), axis=1)
    across, half = np.hypot(local[:, 0], local[:, 1]), 0 if kind == "SPHERE" else size[1]
    beyond = (local[:, 2] - half).clip(0)
    if kind == "CYLINDER":
        return np.hypot((across - size[0]).clip(0), beyond)
    assert kind in ("SPHERE", "CAPSULE")
    return (np.hypot(across, beyond) - size[0]).clip(0)


def least_distance(scene, rows, points):
    model, data, least = scene.model, start_of(scene.model), np.inf
    moves = np.isin(model.geom_bodyid, scene.arm().bodies[1:]) & (model.geom_contype != 0)
    for q in evenly_spaced(rows, 0.01)[0]:
        data.qpos[:7] = q
        mujoco.mj_kinematics(model, data)
        apart = np.linalg.norm(points - data.geom_xpos[moves, None], axis=2).min(axis=1)
        for geom in np.flatnonzero(moves)[apart - model.geom_rbound[moves] < least]:
            least = min(least, distances(model, data, geom, points).min())
    return least


def sheet(x, y, z, spacing=0.01):
    """A grid between the bounds of each axis."""
    axes = (np.arange(low, high + 1e-9, spacing) for low, high in (x, y, z))
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)


def strewn(random):
    """Shapes at random poses, and points around them in a frame that is anywhere."""
    model = copy.copy(SHAPES)
    data, centre = mujoco.MjData(model), random.choice([0, 4]) * random.normal(size=3)
    for body in range(1, model.nbody):
        model.body_pos[body] = centre + random.uniform(-0.2, 0.2, 3)
        model.body_quat[body] = turn(random)
    mujoco.mj_kinematics(model, data)
    clumps = centre + random.uniform(-0.25, 0.25, (random.integers(1, 30), 1, 3))
    points = clumps + random.normal(0, 0.005, (len(clumps), random.integers(1, 60), 3))
    base = pose_from(centre + random.normal(0, 0.3, 3), turn(random))
    points = points.reshape(-1, 3)
    return model, data, points, Cloud((points - base[:3, 3]) @ base[:3, :3], base)


def turn(random):
    quaternion = random.normal(size=4)
    return quaternion / np.linalg.norm(quaternion)


def test_a_gap_is_never_more_than_the_true_distance_and_is_close_to_it():
    random, near, checker = np.random.default_rng(0), 0, Checker(SHAPES, np.arange(SHAPES.njnt))
    for _ in range(200):
        model, data, points, cloud = strewn(random)
        geoms = np.arange(model.ngeom)
        true = np.array([distances(model, data, geom, points).min() for geom in geoms])
        checker.take(data, np.ones(model.ngeom, bool), cloud=cloud)
        gaps = np.full(model.ngeom, 0.05)
        for (owner, _), gap in checker.gaps(np.zeros((1, model.nq)), 0.05).items():
            gaps[checker.shapes.geoms[owner + 1]] = gap[0]
        assert np.all(gaps <= true + 2e-6)
        assert np.all(gaps.clip(0) >= 0.75 * np.minimum(true - CELL_DIAGONAL, 0.05))
        near += ((true > 0) & (true < 0.02)).sum()
    assert near > 50


def test_points_on_known_shapes_are_left_out_and_no_others():
    random, dropped = np.random.default_rng(1), 0
    for _ in range(60):
        model, data, points, cloud = strewn(random)
        geoms = np.arange(model.ngeom)
        shapes = shapes_of(model)
        cloud.leave_out(shapes.records[shapes.geoms >= 0], shapes.vertices, data)
        true = np.min([distances(model, data, geom, points) for geom in geoms], axis=0)
        nodes = cloud.nodes
        is_gone = np.zeros(len(nodes), bool)
        for index in np.flatnonzero(nodes["is_empty"]):
            is_gone[index : nodes["after"][index]] = True
        leaves = nodes[(nodes["after"] == np.arange(len(nodes)) + 1) & ~is_gone]
        points = (points - cloud.base[:3, 3]) @ cloud.base[:3, :3]
        inside = (points[:, None] > leaves["lower"] - 1e-6) & (
            points[:, None] < leaves["upper"] + 1e-6
        )
        is_kept = inside.all(axis=2).any(axis=1)
        assert is_kept[true > 0.015].all() and not is_kept[true < 0.004].any()
        dropped += (~is_kept).sum()
    assert dropped > 500


def test_no_planned_way_touches_a_point():
    random, scene = np.random.default_rng(2), Scene("panda.xml")
    planner, start, detours = Planner(scene), np.r_[READY, FINGERS], 0
    while detours < 5:
        points = random.uniform((-0.8, -0.8, 0), (0.8, 0.8, 1), (25, 3))
        points = points[np.hypot(*points.T[:2]) > 0.4]  # Nearer ones can leave no way at all.
        goal = random.uniform(*PANDA.usable_range)
        if least_distance(scene, np.array([READY, READY]), points) < 0.02:
            continue
        planner.set_cloud(start, points)
        if least_distance(scene, np.array([goal, goal]), points) == 0:
            assert not planner.are_clear(goal[None])[0]
            with pytest.raises(PlanningError, match="at the goal"):
                planner.to_joints(start, goal)
        elif planner.are_clear(goal[None])[0]:
            assert least_distance(scene, rows_of(planner.to_joints(start, goal)), points) > 0
            detours += least_distance(scene, np.array([READY, goal]), points) == 0


@pytest.fixture
def arm():
    with Panda.simulated("pick_and_place.xml", speed=0.6) as arm:
        yield arm


def test_every_kind_of_planned_move_heeds_the_cloud_until_it_is_cleared(arm):
    arm.move_to_pose(pose_at(0.5, -0.2, 0.3))
    goal, wall = pose_at(0.5, 0.2, 0.3), sheet((0.4, 0.6), (0, 0), (0.22, 0.36))
    before = arm.plan(goal)
    times = np.linspace(0, 3 * before.duration, len(before.q))
    arm.world.set_cloud(np.r_[wall, [[np.nan, 0, 0], [0, np.inf, 0], [1e300, 0, 0]]])
    arm.world.add("other", Box(0.01, 0.01, 0.01), [0, 0.9, 0.1], fixed=True)
    for move in (
        lambda: arm.execute(before),
        lambda: arm.move_linear(goal),
        lambda: arm.move_arc([0.52, 0, 0.3], goal),
        lambda: arm.follow(times, before.q),
        lambda: arm.move_to_pose([0.5, 0.04, 0.3]),
    ):
        with pytest.raises(PlanningError, match="touches the point cloud"):
            move()
    for way in goal, before.q[-1], [[0.45, 0.2, 0.3], goal]:
        assert least_distance(arm.simulator.scene, arm.plan(way).q, wall) > 0
    assert arm.plan(goal, touch=["cloud"]).duration == pytest.approx(before.duration, rel=0.01)
    arm.world.set_cloud(None)
    arm.execute(before)


def test_a_cameras_view_of_the_known_scene_hinders_no_grasp_and_no_carrying(arm):
    arm.move_to_pose(pose_at(0.5, -0.15, 0.35))
    for step in lambda: arm.move_to_pose([0.5, -0.15, 0.22]), arm.grasp:
        arm.world.set_cloud(arm.world.camera(width=160, height=120).points())
        step()
    own = arm.simulator.data.geom_xpos  # A point inside each shape of the arm and the cube.
    arm.world.set_cloud(np.r_[own, sheet((0.45, 0.55), (0, 0), (0.216, 0.22), 0.002)])
    arm.move_linear([0.5, -0.15, 0.235])
    with pytest.raises(PlanningError, match="cube touches the point cloud"):
        arm.move_linear([0.5, 0, 0.235])
    arm.move_to_pose([0.5, 0.15, 0.221])


def test_what_only_the_camera_saw_is_avoided_until_it_is_added(arm):
    box, place = Box(0.04, 0.04, 0.1), [0.5, 0, 0.25]
    arm.move_to_pose(pose_at(0.5, 0, 0.45))
    arm.world.add("box", box, place)
    points = arm.world.camera(width=160, height=120).points()
    arm.world.remove("box")
    top = points[(points[:, 2] > 0.299) & (points[:, 2] < 0.35)]
    np.testing.assert_allclose(
        [top.min(0), top.max(0)], [[0.48, -0.02, 0.3], [0.52, 0.02, 0.3]], atol=0.003
    )
    arm.world.set_cloud(points)
    with pytest.raises(PlanningError, match="touches the point cloud"):
        arm.plan([0.5, 0.04, 0.28])
    arm.world.add("box", box, [0.5, 0.3, 0.25])
    arm.plan(arm.q)
    arm.world.place("box", place)
    arm.move_to_pose([0.5, 0, 0.28])
    arm.grasp()
    arm.move_linear([0.5, 0.1, 0.29])


def test_a_cloud_is_in_its_arms_base_frame_and_lacks_both_arms():
    with Panda.simulated("two_arms.xml", arm="right") as right:
        to_base, tcp = (
            np.linalg.inv(right.simulator.scene.arm("right").base_pose),
            right.pose[:3, 3],
        )
        shapes = right.simulator.data.geom_xpos @ to_base[:3, :3].T + to_base[:3, 3]
        right.world.set_cloud(np.r_[shapes, [tcp - [0, 0, 0.1]]].astype(np.float32))
        with pytest.raises(PlanningError, match="touches the point cloud"):
            right.plan(tcp - [0, 0, 0.16])
        left = right.world.arm("left")
        left.move_linear([0.5, 0, 0.4])
        right.world.set_cloud(right.simulator.data.geom_xpos @ to_base[:3, :3].T + to_base[:3, 3])
        left.move_to_joints(READY)
        right.plan([0.7, 0, 0.38])  # Where the other hand was.


def test_an_arm_that_starts_in_the_cloud_can_leave_it(arm):
    arm.world.set_cloud(sheet((0.2, 0.4), (-0.1, 0.1), (0.4, 0.4), 0.004))
    arm.move_linear([0.3, 0, 0.405], touch=["cloud"])
    arm.move_linear([0.3, 0, 0.45])


@pytest.mark.parametrize("points", [[], [1, 2, 3], np.zeros((3, 5)), "abc", np.zeros((2, 3), bool)])
def test_what_is_no_cloud_is_refused(arm, points):
    with pytest.raises(ParameterError, match=r"\(n, 3\)"):
        arm.world.set_cloud(points)


def test_a_cloud_in_millimetres_is_refused(arm):
    with pytest.raises(ParameterError, match="millimetres"):
        arm.world.set_cloud(1000 * sheet((0, 0.6), (-0.3, 0.3), (0, 0)))


def test_a_cloud_may_have_nothing_in_it(arm):
    for points in np.zeros((0, 3)), np.full((4, 4, 3), np.nan), [[0.5, 0, 0.2]]:
        arm.world.set_cloud(points)
        assert arm.plan([0.5, 0, 0.25]).duration > 0


def test_a_frames_points_lack_the_pixels_with_no_depth():
    depth = np.array([[2, np.inf, 0], [np.nan, 0, 4]], np.float32)
    intrinsics, pose = np.array([[2.0, 0, 1], [0, 4, 0], [0, 0, 1]]), np.diag([1.0, -1, -1, 1])
    pose[2, 3] = 5
    points = Frame(np.zeros((2, 3, 3)), depth, intrinsics, pose).points()
    np.testing.assert_allclose(points, [[-1, 0, 3], [2, -1, 1]])
