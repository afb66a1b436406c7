"""A move with `replace=True` takes over from the running one. MuJoCo's own state is the judge."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from rig import Rig

from panda_control import (
    Box,
    CollisionError,
    ExecutionError,
    PlanningError,
    ReplacedError,
    pose_at,
)
from panda_control.commands import Move
from panda_control.motion.takeover import Takeover
from panda_core.robot import READY

LEFT, RIGHT, FAR = pose_at(0.4, 0.35, 0.35), pose_at(0.4, -0.35, 0.35), pose_at(0.6, 0, 0.25)


class Watched:
    """A client, with the reference, the true state and the contacts of each period."""

    def __init__(self, model="panda.xml", speed=0.6, **settings):
        self.rig = rig = Rig(model, control_period=0.004, **settings)
        self.arm, self.period = rig.client(speed=speed), rig.simulator.period_ns / 1e9
        self.desired, self.true, self.contacts = [], [], 0
        rig.watch, self._own = self._look, set(rig.controller.arm.bodies.tolist())

    def _look(self, state):
        self.desired.append(self.rig.controller.desired)
        self.true.append(np.array(self.rig.joints()[:2])[:, :7])
        simulator = self.rig.simulator
        if simulator.data.ncon:
            bodies = simulator.model.geom_bodyid[simulator.data.contact.geom].tolist()
            self.contacts += sum(len(self._own.intersection(pair)) == 1 for pair in bodies)

    def forget(self):
        del self.desired[:-1], self.true[:-1]

    @property
    def poses(self):
        return self.arm.fk(np.array(self.true)[:, 0])

    @property
    def speeds(self):
        return np.linalg.norm(np.array(self.true)[:, 1], axis=1)

    def assert_smooth(self, speed):
        """By differences, so a step in position, velocity or acceleration breaks the next limit."""
        robot, desired = self.arm.robot, np.array(self.desired)
        rates = np.abs(np.diff(desired, axis=0)).max(axis=0) / self.period
        assert np.all(rates[0] < 1.02 * speed * robot.velocity)
        assert np.all(rates[1] < 1.05 * speed**2 * robot.acceleration)
        assert np.all(rates[2] < 0.08 * speed**3 * robot.jerk)
        assert np.all(np.abs(np.array(self.true)[:, 1]) < robot.velocity)
        assert not self.contacts

    def delay_moves(self, seconds):
        """As on ROS, the arm moves on before a move arrives. It returns a list of those sent."""
        backend, sent = self.arm._backend, []
        send = backend.send

        def late(command):
            if isinstance(command, Move):
                sent.append(command)
                self.rig.wait(seconds)
            return send(command)

        backend.send = late
        return sent


def distance_to_line(points, start, end):
    direction = (end - start) / np.linalg.norm(end - start)
    return np.linalg.norm(np.cross(points - start, direction), axis=1)


@pytest.mark.parametrize(
    ("move", "rate", "delay"),
    [("move_to_pose", 30, 0), ("move_linear", 10, 0), ("move_to_pose", 10, 0.04)],
)
def test_the_hand_follows_a_moving_object_and_stays_level(move, rate, delay):
    run = Watched(speed=0.8)
    arm, sent = run.arm, run.delay_moves(delay)

    def seen():
        return np.array([0.42 + 0.08 * np.cos(arm.time), 0.08 * np.sin(arm.time), 0.35])

    for _ in range(2 * rate):
        motion = getattr(arm, move)(seen(), replace=True, wait=False)
        arm.wait(1 / rate - delay)
    assert np.linalg.norm(arm.pose[:3, 3] - seen()) < 0.03
    assert run.speeds[round(0.2 / run.period) :].min() > 0.02
    assert np.arccos(-run.poses[:, 2, 2].clip(-1)).max() < 0.02
    assert len(sent) <= 2 * rate + 4  # It soon knows how late its moves are.
    motion.wait()
    run.assert_smooth(0.8)


def test_any_move_at_any_moment_keeps_the_limits_and_touches_nothing():
    run, random, taken = Watched(robot="fr3"), np.random.default_rng(3), 0
    arm = run.arm
    arm.world.add("post", Box(0.05, 0.05, 0.3), pose_at(0.55, 0, 0.15), fixed=True)

    def start(**options):
        via, goal = (pose_at(*random.uniform((0.3, -0.4, 0.25), (0.55, 0.4, 0.5))) for _ in "vg")
        calls = [
            (arm.move_to_pose, goal),
            (arm.move_linear, goal),
            (arm.move_arc, via, goal),
            (arm.move_through, [via, goal]),
        ]
        call, *values = calls[random.integers(4)]
        return goal, call(*values, speed=random.choice([0.6, 1.0]), wait=False, **options)

    for _ in range(20):
        try:
            goal, motion = start(replace=True)
            taken += 1
        except PlanningError:
            continue
        arm.wait(random.uniform(0.02, 0.5))
    motion.wait()
    assert taken >= 10
    np.testing.assert_allclose(arm.pose, goal, atol=2e-3)
    run.assert_smooth(1.0)


def test_a_turn_is_made_without_stopping_and_the_replaced_motion_says_so():
    run = Watched()
    first = run.arm.move_to_pose(LEFT, wait=False)
    run.arm.wait(0.4)
    run.forget()
    run.arm.move_to_pose(FAR, replace=True)
    assert run.speeds[: len(run.speeds) * 2 // 3].min() > 0.3
    np.testing.assert_allclose(run.arm.pose, FAR, atol=1e-3)
    assert first.done
    with pytest.raises(ReplacedError, match="a newer move took over"):
        first.wait()
    run.arm.move_to_joints(READY)  # A replaced move is no failure that this one would raise.


def test_a_refused_move_leaves_the_running_one_as_it_was():
    paths = []
    for is_disturbed in False, True:
        run = Watched()
        run.arm.world.add("post", Box(0.1, 0.1, 0.5), pose_at(0.6, -0.3, 0.25), fixed=True)
        motion = run.arm.move_to_pose(LEFT, wait=False)
        run.arm.wait(0.3)
        for goal in [pose_at(1.5, 0, 0.3), pose_at(0.6, -0.3, 0.3)] * is_disturbed:
            for move in run.arm.move_to_pose, run.arm.move_linear:
                with pytest.raises(PlanningError):
                    move(goal, replace=True)
        motion.wait()
        paths.append(np.array(run.true))
    np.testing.assert_array_equal(*paths)


@pytest.mark.parametrize("seconds_left", [0.2, 0.25])
def test_the_join_itself_is_checked_for_obstacles(seconds_left):
    """Both moves are clear, but the quickest curve between them would dip into the slab."""
    run = Watched()
    run.arm.world.add("slab", Box(0.3, 0.6, 0.1), pose_at(0.5, 0.1, 0.05), fixed=True)
    down, aside = run.arm.plan(pose_at(0.45, 0, 0.113)), pose_at(0.45, 0.25, 0.113)
    run.arm.execute(down, wait=False)
    run.arm.wait(down.duration - seconds_left)
    run.arm.move_to_pose(aside, replace=True)
    run.assert_smooth(0.6)
    np.testing.assert_allclose(run.arm.pose, aside, atol=1e-3)


def test_where_no_join_is_allowed_the_arm_brakes_on_its_old_path(monkeypatch):
    monkeypatch.setattr(Takeover, "_joined", lambda *values: None)
    run = Watched(speed=1.0)
    run.arm.move_to_joints(far := READY + np.array([2.0, 0.5, 0, 0.5, 0, 0, 0]), wait=False)
    run.arm.wait(0.4)
    run.arm.move_to_joints(READY, replace=True)
    angles = np.array(run.desired)[:, 0] - READY
    np.testing.assert_allclose(angles, np.outer(angles[:, 0] / 2, far - READY), atol=1e-6)
    assert angles[:, 0].max() < 1.3 and np.abs(angles[-1]).max() < 1e-9
    run.assert_smooth(1.0)


def test_a_slower_move_brakes_as_hard_as_the_running_one_may():
    run = Watched()
    run.arm.move_to_joints(np.r_[2.0, READY[1:]], speed=1.0, wait=False)
    run.arm.wait(0.4)
    angle = run.arm.q[0]
    run.arm.move_to_joints(np.r_[angle + 1.0, READY[1:]], speed=0.1, replace=True, wait=False)
    run.arm.wait(0.6)
    assert run.arm.q[0] < angle + 0.6
    assert run.arm.dq[0] == pytest.approx(0.1 * run.arm.robot.velocity[0], rel=0.1)
    run.assert_smooth(1.0)


def test_a_line_that_is_made_longer_stays_straight_and_keeps_its_speed():
    run = Watched()
    start, end = RIGHT[:3, 3], np.array([0.4, 0.4, 0.35])
    run.arm.move_to_pose(RIGHT)
    run.forget()
    run.arm.move_linear([0.4, 0.1, 0.35], wait=False)
    run.arm.wait(0.5)
    run.arm.move_linear(end, replace=True)
    points = run.poses[:, :3, 3]
    assert distance_to_line(points, start, end).max() < 0.005
    steps = np.diff(points[:, 1])[(points[1:, 1] > -0.2) & (points[1:, 1] < 0.25)]
    assert steps.min() > 0.5 * steps.max()


@pytest.mark.parametrize("linear", [False, True])
def test_waypoints_are_passed_even_if_one_is_near(linear):
    run = Watched()
    run.arm.move_to_pose(LEFT, wait=False)
    run.arm.wait(0.35)
    waypoints = [run.arm.pose[:3, 3] + [0.03, 0.08, -0.03], [0.5, 0.1, 0.4], [0.5, -0.1, 0.4]]
    run.arm.move_through(waypoints, linear=linear, replace=True)
    points = run.poses[:, :3, 3]
    assert all(np.linalg.norm(points - each, axis=1).min() < 0.012 for each in waypoints)
    run.assert_smooth(0.6)


def test_a_point_keeps_the_orientation_that_the_running_move_was_to_have():
    arm, turned = Watched().arm, pose_at(0.4, 0.2, 0.4, yaw=1.0)
    arm.move_to_pose(turned, wait=False)
    arm.wait(0.2)
    arm.move_to_pose([0.5, 0, 0.3], replace=True)
    np.testing.assert_allclose(arm.pose[:3, :3], turned[:3, :3], atol=1e-3)


def test_max_tilt_counts_from_the_first_move_and_does_not_add_up():
    arm = Watched().arm

    def tilted(angle):
        cos, sin, pose = np.cos(angle), np.sin(angle), LEFT.copy()
        pose[:3, :3] = [[1, 0, 0], [0, cos, -sin], [0, sin, cos]] @ pose[:3, :3]
        return pose

    arm.move_to_pose(tilted(0.19), max_tilt=0.2, wait=False)
    arm.wait(0.6)
    with pytest.raises(PlanningError, match="max_tilt"):
        arm.move_to_pose(tilted(0.25), max_tilt=0.2, replace=True)


def test_what_the_hand_holds_is_carried_round_an_obstacle():
    run = Watched("pick_and_place.xml")
    arm = run.arm
    arm.move_to_pose(pose_at(*arm.world.pose("cube")[:3, 3]))
    arm.grasp()
    arm.move_linear(arm.pose[:3, 3] + [0, 0, 0.2], wait=False)
    arm.wait(0.3)
    arm.world.add("pin", Box(0.01, 0.01, 0.1), pose_at(0.45, 0.2, 0.25), fixed=True)
    with pytest.raises(PlanningError, match=r"cube touches pin"):
        arm.move_to_pose(pose_at(0.45, 0.2, 0.315), replace=True)
    arm.move_to_pose(LEFT, replace=True)
    assert np.linalg.norm(arm.world.pose("cube")[:3, 3] - LEFT[:3, 3]) < 0.01


def test_a_force_that_builds_up_over_many_moves_is_a_collision():
    arm = Watched(speed=0.3).arm
    arm.world.add("block", Box(0.2, 0.2, 0.2), pose_at(0.35, 0, 0.36), fixed=True)
    x, y, z = arm.pose[:3, 3]
    with pytest.raises(CollisionError) as collision:
        for step in range(300):
            arm.move_to_pose([x, y, z - 0.0005 * step], touch=["block"], replace=True, wait=False)
            arm.wait(0.02)
    assert np.linalg.norm(collision.value.force) < 35


def test_a_plan_and_timed_rows_take_over_if_they_start_on_the_running_moves_way():
    run = Watched()
    arm, first = run.arm, run.arm.plan(LEFT)
    second, astray = arm.plan(FAR, start=first.end), arm.plan(FAR, start=arm.ik(RIGHT))
    arm.execute(first, wait=False)
    arm.wait(0.1)
    with pytest.raises(PlanningError, match="rad from the way"):
        arm.execute(astray, replace=True)
    arm.execute(second, replace=True, wait=False)
    arm.wait(first.duration)
    times = np.linspace(0, 1, 101)
    rows = second.end + np.outer(1 - np.cos(np.pi * times), -0.3 * np.eye(7)[0])
    arm.follow(times, rows, replace=True)
    np.testing.assert_allclose(arm.q, rows[-1], atol=2e-3)
    assert run.speeds[round(0.1 / run.period) : -round(0.3 / run.period)].min() > 0.1
    assert np.linalg.norm(run.poses[:, :3, 3] - LEFT[:3, 3], axis=1).min() < 0.08


def test_feeling_for_a_surface_takes_over():
    arm = Watched(speed=0.3).arm
    arm.world.add("block", Box(0.2, 0.2, 0.2), pose_at(0.35, 0, 0.26), fixed=True)
    arm.move_linear(arm.pose[:3, 3] - [0, 0, 0.1], wait=False)
    arm.wait(0.5)
    assert arm.move_until_contact([0, 0, -0.15], velocity=0.05, replace=True)
    assert arm.pose[2, 3] == pytest.approx(0.37, abs=0.01)


@pytest.mark.parametrize("goal", [FAR, pose_at(2, 0, 0)], ids=["taken", "refused"])
def test_a_call_that_waits_in_another_thread_lets_a_replacing_one_in(goal):
    run, is_under_way = Watched(), threading.Event()
    arm = run.arm

    def wait_for_the_other_thread(state):
        if len(run.true) == 75:
            is_under_way.set()
            while not arm._session._turns.is_wanted:
                threading.Event().wait(0.001)
        run._look(state)

    run.rig.watch = wait_for_the_other_thread
    with ThreadPoolExecutor() as pool:
        blocked = pool.submit(arm.move_to_pose, LEFT)
        assert is_under_way.wait(60)
        if goal is FAR:
            arm.move_to_pose(goal, replace=True)
            assert isinstance(blocked.exception(0), ReplacedError)
        else:
            with pytest.raises(PlanningError):
                arm.move_to_pose(goal, replace=True)
            blocked.result(60)
    np.testing.assert_allclose(arm.pose, FAR if goal is FAR else LEFT, atol=1e-3)
    run.assert_smooth(0.6)


def test_a_stop_voids_a_takeover_that_is_being_sent_again():
    run = Watched()
    run.arm.move_to_pose(LEFT, wait=False)
    sent, watch = run.delay_moves(0.1), run.rig.watch
    run.rig.watch = lambda state: run.arm.stop() if len(sent) == 2 else watch(state)
    with pytest.raises(ExecutionError, match="stop"):
        run.arm.move_to_pose(FAR, replace=True)
    run.rig.watch = watch
    run.arm.wait(0.5)
    assert len(sent) == 2 and run.speeds[-1] < 0.01 and run.arm.pose[0, 3] < 0.4


def test_a_move_that_another_client_has_ended_is_not_taken_over():
    run = Watched()
    other, send = run.rig.client(), run.arm._backend.send
    run.arm.move_to_pose(LEFT, wait=False)
    run.arm.wait(0.2)

    def overtaken(command):
        other.set_joint_target(READY)
        return send(command)

    run.arm._backend.send = overtaken
    with pytest.raises(ExecutionError, match="a newer command took its place"):
        run.arm.move_to_pose(FAR, replace=True)
    assert run.rig.controller.law != "tracking"


def test_with_no_move_to_replace_it_starts_from_rest():
    arm = Watched().arm
    arm.move_to_pose(LEFT, replace=True, wait=False)
    arm.wait(0.3)
    arm.stop()
    arm.move_to_pose(FAR, replace=True, wait=False)
    arm.move_to_pose(RIGHT, replace=True)  # Before the last has moved at all.
    arm.set_joint_velocity([0.2, 0, 0, 0, 0, 0, 0])
    arm.move_to_pose(FAR, replace=True)
    np.testing.assert_allclose(arm.pose, FAR, atol=1e-3)
