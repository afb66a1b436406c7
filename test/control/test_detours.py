"""Ways round obstacles, judged by MuJoCo's contacts. Run with -s to see the figures."""

import numpy as np
import pytest
import trimesh

from benchmarks.plan_calls import among_clutter
from benchmarks.planning import FINGERS, Judge, rows_of, seeded_problems
from panda_control import Box, Cylinder, Panda, PandaError, PlanningError, Sphere, pose_at
from panda_control.motion.checks import accept
from panda_control.motion.planner import Planner
from panda_control.motion.sampling import travelled
from panda_control.trajectory import at_rest
from panda_core.dynamics import Dynamics
from panda_core.paths import PANDA_URDF
from panda_core.robot import PANDA, READY
from panda_core.scene import Scene
from trac_ik_py import TracIK

LEFT, RIGHT = pose_at(0.5, -0.2, 0.28), pose_at(0.5, 0.2, 0.28)
WALL, WALL_PLACE = Box(0.4, 0.02, 0.2), [0.55, 0, 0.3]


def test_seeded_problems_are_solved_without_a_touch_and_within_the_limits():
    arm = Dynamics()
    for scene, start, goal, _ in seeded_problems(25):
        trajectory = Planner(scene).to_joints(np.r_[start, FINGERS], goal)
        np.testing.assert_allclose(rows_of(trajectory)[[0, -1]], [start, goal], atol=1e-9)
        assert not Judge(scene).touches_on(rows_of(trajectory))
        accepted = accept(trajectory.times, trajectory.points, at_rest(start), arm)
        np.testing.assert_array_equal(accepted.times, trajectory.times)


@pytest.mark.parametrize("seed", [1, 2])
def test_other_arms_and_tools_run_their_plans_among_clutter_without_a_touch(seed):
    touches, detours, _ = among_clutter(seed, 3)
    assert touches == 0 and detours > 0


def test_the_kernels_agree_with_mujoco_on_every_kind_of_shape(write_model, tmp_path):
    trimesh.creation.icosahedron().apply_scale(0.15).export(mesh := tmp_path / "rock.stl")
    rock = f'<asset><mesh name="rock" file="{mesh}"/></asset>'
    rock += '<worldbody><geom type="mesh" mesh="rock" pos="0.3 0.2 0.7"/></worldbody>'
    scenes = [Scene(write_model('<include file="scene.xml"/>', rock), robot="fr3", tool="pen.xml")]
    for scene in scenes + [problem.scene for problem in seeded_problems(3)]:
        rows = np.random.default_rng(0).uniform(*PANDA.joint_range, (3000, 7))
        touches = np.array(list(map(Judge(scene).touches, rows)))
        clear = Planner(scene).are_clear(rows)
        assert touches.mean() > 0.1 and not (clear & touches).any()
        assert (~clear & ~touches).mean() < 0.002


def test_a_batch_of_ik_gives_no_solution_that_collides():
    scene, ik = (
        Scene("pick_and_place.xml"),
        TracIK.from_urdf(PANDA_URDF, "panda_link0", "panda_hand_tcp"),
    )
    judge, rows = Judge(scene), np.random.default_rng(0).uniform(ik.lower, ik.upper, (1000, 7))
    poses = np.array([ik.fk(q) for q in rows])
    result = ik.solve_batch(poses, are_valid=Planner(scene).are_clear)

    def touches(q):
        judge.touches(q)
        model, contact = scene.model, judge.data.contact
        return bool(
            (model.body_rootid[model.geom_bodyid[contact.geom[contact.dist < 0]]] == 1).any()
        )

    assert np.mean(list(map(touches, ik.solve_batch(poses).q))) > 0.1
    assert not any(map(touches, result.q[result.success]))
    assert result.success[[not touches(q) for q in rows]].mean() > 0.98
    assert set(result.reason[~result.success]) <= {"in collision", "out of time"}
    np.testing.assert_allclose(
        [ik.fk(q) for q in result.q[result.success]], poses[result.success], atol=1e-4
    )


@pytest.mark.parametrize("settings", [{}, {"robot": "fr3"}, {"tool": "pen.xml"}])
def test_across_a_low_wall_the_way_is_short_and_upright(witnessed, settings):
    arm, witness = witnessed(**settings)
    arm.move_to_pose(LEFT, speed=1)
    arm.world.add("wall", WALL, WALL_PLACE, fixed=True)
    plan = arm.plan(RIGHT, speed=1)
    way, tilt = (
        travelled(plan.poses[:, :3, 3])[-1],
        np.degrees(np.arccos(-plan.poses[:, 2, 2].max())),
    )
    print(f"{way:.2f} m, tilted by {tilt:.0f}°, in {plan.duration:.1f} s")
    assert way < 0.9 and tilt < 20
    assert np.minimum(plan.q - arm.robot.lower, arm.robot.upper - plan.q).min() > 0.1
    arm.execute(plan)
    np.testing.assert_allclose(arm.pose, RIGHT, atol=2e-3)
    assert not witness.take().any()


def test_the_same_request_gives_the_same_plan():
    scene, start, goal, _ = next(seeded_problems(1))
    first, planner = Planner(scene).to_joints(np.r_[start, FINGERS], goal), Planner(scene)
    planner.to_joints(np.r_[goal, FINGERS], start)
    np.testing.assert_array_equal(
        planner.to_joints(np.r_[start, FINGERS], goal).points, first.points
    )


@pytest.mark.parametrize("kind", ["sheet", "mocap", "loose"])
def test_a_thin_a_moved_and_a_loose_wall_all_count(witnessed, write_model, kind):
    mocap = (
        '<body name="wall" mocap="true" pos="2 0 0.3"><geom type="box" size="0.2 0.01 0.1"/></body>'
    )
    scene = write_model(
        '<include file="pick_and_place.xml"/>',
        f"<worldbody>{mocap * (kind == 'mocap')}</worldbody>",
    )
    arm, witness = witnessed(scene)
    arm.move_to_pose(LEFT, speed=1)
    if kind != "mocap":
        shape = Box(0.4, 0.001, 0.2) if kind == "sheet" else Box(0.15, 0.08, 0.2)
        arm.world.add("wall", shape, [2, 0, 0.3], fixed=kind == "sheet")
    arm.world.place("wall", WALL_PLACE)
    if kind != "loose":
        with pytest.raises(PlanningError, match="touches wall"):
            arm.move_linear(RIGHT)
    arm.move_to_pose(RIGHT, speed=1)
    assert not witness.take().any()


def test_a_carried_can_is_lifted_over_a_wall_and_set_down(witnessed):
    arm, witness = witnessed()
    arm.world.add("can", Cylinder(0.025, 0.14, mass=0.2), [0.42, -0.25, 0.27])
    arm.world.add("wall", Box(0.4, 0.02, 0.1), [0.5, 0, 0.25], fixed=True)
    arm.move_to_pose(pose_at(0.42, -0.25, 0.325))  # It reaches round the can by itself.
    assert not witness.take().any()
    arm.grasp(60)
    arm.move_linear([0.42, -0.25, 0.34])
    with pytest.raises(PlanningError, match="can touches wall"):
        arm.move_linear([0.42, 0.2, 0.34])
    with pytest.raises(PlanningError, match="can touches table"):
        arm.move_linear([0.42, -0.25, 0.3])
    arm.move_linear([0.42, -0.25, 0.325])
    arm.move_to_pose(pose_at(0.42, 0.2, 0.325), speed=0.6)
    arm.open()
    np.testing.assert_allclose(
        arm.world.pose("can")[:3, 2:], [[0, 0.42], [0, 0.2], [1, 0.27]], atol=0.004
    )


def test_the_other_arm_counts_where_it_is_now():
    left = Panda.simulated("two_arms.xml", arm="left", speed=1)
    right, spot = left.world.arm("right"), pose_at(0.55, 0, 0.35)
    left.plan(spot)
    right.move_to_pose((np.linalg.inv(left.world.pose("right")) @ spot)[:3, 3])
    with pytest.raises(PlanningError, match=r"at the goal, left.* touches right"):
        left.move_to_pose(spot)
    left.plan(spot, touch=["right"])


def test_a_plan_that_is_out_of_date_is_refused():
    arm = Panda.simulated("pick_and_place.xml", speed=1)
    plan = arm.plan(RIGHT)
    np.testing.assert_allclose(arm.q, READY, atol=1e-6)
    np.testing.assert_allclose(plan.poses[-1], RIGHT, atol=1e-6)
    arm.world.add("ball", Sphere(0.03), plan.poses[len(plan.q) * 2 // 3, :3, 3], fixed=True)
    with pytest.raises(PlanningError, match=r"out of date: .* touches ball"):
        arm.execute(plan)
    arm.world.remove("ball")
    began = arm.simulator.state.time
    arm.execute(plan)
    assert arm.simulator.state.time - began == pytest.approx(plan.duration, abs=0.1)
    with pytest.raises(PlanningError, match="out of date: the arm is"):
        arm.execute(plan)


def test_waypoints_are_passed_without_stopping(witnessed):
    arm, witness = witnessed()
    points = [[0.45, -0.2, 0.45], [0.6, 0, 0.4], [0.45, 0.2, 0.45]]
    arm.move_through([points[0], pose_at(*points[1]), points[2], READY], speed=0.5)
    path = np.array(witness.path)
    passes = [np.linalg.norm(path - point, axis=1) for point in points]
    assert max(each.min() for each in passes) < 0.011
    speeds = np.linalg.norm(np.diff(path, axis=0), axis=1)[passes[0].argmin() : passes[2].argmin()]
    assert speeds.min() / 0.001 > 0.02


def test_a_refusal_names_the_bodies_or_says_that_time_ran_out(monkeypatch):
    monkeypatch.setattr("panda_control.motion.detour._LAST_TRIES", 6000)
    arm = Panda.simulated("scene.xml")
    with pytest.raises(PlanningError, match=r"at the goal, .*finger touches floor"):
        arm.move_to_pose(pose_at(0.4, 0, 0))
    with pytest.raises(PandaError, match="no body 'flor'; the model has floor"):
        arm.move_to_pose(pose_at(0.4, 0, 0), touch=["flor"])
    # The shoulder cannot turn past this, whatever the other joints do.
    arm.world.add("stop", Sphere(0.015), [0.125, 0, 0.333], fixed=True)
    with pytest.raises(PlanningError, match="link1 touches stop, and time ran out"):
        arm.move_to_joints(READY + 2.8 * np.eye(7)[0])


@pytest.mark.parametrize("goal", [[], None, "home", [[0.4, 0], [0.5, 0]], [READY] * 1001])
def test_a_goal_that_is_none_is_refused(goal):
    with pytest.raises(PlanningError):
        Panda.simulated().plan(goal)


def test_a_drawer_gives_way_to_a_line_only_while_its_handle_is_held(write_model):
    drawer = """<worldbody><body pos="0.85 0 0.5"><body name="drawer">
      <joint name="slide" type="slide" axis="-1 0 0" range="0 0.25" damping="2"/>
      <geom type="box" size="0.08 0.12 0.05" pos="0.05 0 0" mass="0.5"/>
      <geom type="cylinder" size="0.01 0.04" pos="-0.1 0 0" mass="0.02"/>
    </body></body></worldbody>"""
    arm = Panda.simulated(write_model('<include file="scene.xml"/>', drawer))
    arm.move_to_pose([[0, 0, 1, 0.68], [0, -1, 0, 0], [1, 0, 0, 0.5], [0, 0, 0, 1]], speed=1)
    arm.move_linear([0.75, 0, 0.5])
    arm.grasp()
    for x in 0.63, 0.73, 0.63:
        arm.move_linear([x, 0, 0.5])
        assert arm.world.joint("slide") == pytest.approx(0.75 - x, abs=0.003)
    arm.open()
    with pytest.raises(PlanningError, match="touches drawer"):
        arm.move_linear([0.75, 0, 0.5])
