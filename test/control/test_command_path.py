"""The rules of the command path, in this process."""

import contextlib
import os
import signal
import threading

import numpy as np
import pytest
from command_machine import PATIENCE, SimulatorMachine, check, turned
from rig import Rig

from panda_control import (
    Box,
    CollisionError,
    CommandError,
    ExecutionError,
    Panda,
    PandaTimeoutError,
    PlanningError,
    Sphere,
    pose_at,
    wire,
)
from panda_control.commands import Cancel, Grip, Inquiry, Move, Stop, Target, Tolerances, Velocity
from panda_control.controller.dispatcher import Dispatcher
from panda_control.outcomes import Code
from panda_control.trajectory import at_rest
from panda_core.robot import READY
from panda_core.spatial import rotation_from_vector

PUSH = np.array([0, 0, -10.0, 0, 0, 0])


class InProcess(SimulatorMachine):
    def __init__(self):
        self.rig = Rig("panda.xml")
        self.first = self.rig.client()
        super().__init__()
        self.rig.watch = lambda state: self.angles.append(state.qpos[0])

    def connect(self):
        return Panda.with_backend(self.first._backend.of_arm(self.rig.loop.name))

    def truth(self):
        state = self.rig.simulator.state
        return np.array([state.qpos[:7], state.qvel[:7]])


def test_two_clients_in_many_threads_keep_the_rules():
    check(InProcess, examples=30, steps=15)


def in_a_thread(function, *arguments):
    errors = []

    def work():
        try:
            function(*arguments)
        except ExecutionError as error:
            errors.append(error)

    thread = threading.Thread(target=work)
    thread.start()
    return lambda: (thread.join(PATIENCE), errors)[1]


@pytest.mark.parametrize("slow", ["camera", "add"])
def test_a_stop_does_not_wait_for_another_threads_slow_call(slow, monkeypatch):
    arm, entered, may_end = Panda.simulated(), threading.Event(), threading.Event()
    port, real = arm._backend.world, getattr(arm._backend.world, slow)
    monkeypatch.setattr(port, slow, lambda *v: (entered.set(), may_end.wait(), real(*v))[2])
    motion = arm.move_to_joints(turned(2), wait=False)
    arm.wait(0.3)
    calls = {"camera": arm.world.camera, "add": lambda: arm.world.add("a", Sphere(0.1), [2, 0, 1])}
    join = in_a_thread(calls[slow])
    entered.wait()
    arm.stop()
    assert motion.done
    may_end.set()
    assert not join()
    arm.wait(1)
    assert arm.q[0] < 0.2 and np.abs(arm.dq).max() < 1e-3


@pytest.mark.parametrize(
    "begin",
    [
        lambda arm: arm.move_to_joints(turned(2.5), speed=0.2, wait=False),
        lambda arm: arm.set_target([0.3, 0.6, 0.5]),
    ],
)
def test_ctrl_c_during_a_wait_stops_the_arm(begin):
    arm = (rig := Rig()).client()
    begin(arm)
    rig.watch = lambda state: state.time_ns == 400_000_000 and os.kill(os.getpid(), signal.SIGINT)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        arm.wait(100)
    signal.signal(signal.SIGINT, usual)
    y = arm.pose[1, 3]
    arm.wait(2)
    assert y > 0.005 and arm.pose[1, 3] - y < 0.015


def test_a_stop_holds_a_floating_arm_and_leaves_a_released_one_alone():
    arm = (rig := Rig(gravity_compensation=True)).client()
    arm.move_to_joints(turned(2), speed=1, wait=False)
    arm.wait(0.4)
    arm.set_mode("floating")
    rig.client().close()
    arm.wait(0.1)
    assert rig.controller.law == "floating" and arm.dq[0] > 1
    arm.stop()
    arm.wait(0.5)
    assert np.abs(arm.dq).max() < 1e-3 and rig.controller.law == "tracking"

    arm.set_mode("released")
    arm.simulator.command([0, 0, 0, 0, 0, 0, 1, 0])
    arm.stop()
    arm.wait(0.05)
    assert arm.dq[6] > 0.3 and rig.controller.law == "released"


def test_the_payload_is_the_arms_and_every_client_plans_with_it():
    rig, goal = Rig(), [0, 0.5, 0, -1.5, 0, 2, 0]
    light = rig.client().plan(goal, speed=1).duration
    with rig.client() as first:
        first.set_payload(3)
        first.wait(1.5)
        heavy = first.plan(goal, speed=1).duration
    second = rig.client()
    assert second.plan(goal, speed=1).duration == pytest.approx(heavy, rel=1e-3)
    assert heavy > 1.05 * light
    second.world.reset()
    assert second.plan(goal, speed=1).duration == pytest.approx(light, rel=1e-3)


@pytest.mark.parametrize("seed", [0, 2, 3, 21, 35, 69, 71, 77])
def test_a_target_keeps_clear_of_the_arms_own_body(seed):
    """By MuJoCo's contacts, under poses in and behind the base, a wrench, and the largest gains."""
    random, rig = (
        np.random.default_rng(seed),
        Rig("panda.xml", joints=["ideal", "identified"][seed % 2]),
    )
    arm, contacts, kind = rig.client(), [], seed % 4
    rig.watch = lambda state: contacts.extend(rig.simulator.data.contact.dist)
    if kind == 3:
        arm.set_gains(max_linear_speed=1, max_angular_speed=2, linear_stiffness=2000, max_force=80)
    start = arm.pose
    for _ in range(2):
        point = random.uniform([-0.25, -0.15, 0], [0.15, 0.15, 0.5]) if seed else [-0.1, 0, 0.2]
        pose = pose_at(*point)
        if kind % 2:
            pose[:3, :3] = rotation_from_vector(random.normal(0, 1, 3)) @ pose[:3, :3]
        if kind == 2:
            way = point - arm.pose[:3, 3]
            wrench = [*(25 * way / np.linalg.norm(way)), 0, 0, 0]
            arm.set_target(arm.pose, [0, 0, 0, 30, 30, 30], wrench)
        else:
            arm.set_target(pose)
        arm.wait(4)
    assert min(contacts, default=0) >= 0 and np.linalg.norm((arm.pose - start)[:3, 3]) > 0.05
    arm.move_to_joints(READY)


def test_a_target_leads_away_from_the_arms_own_body_again():
    arm = Panda.simulated()
    for point in [-0.1, 0, 0.2], [0.4, 0, 0.4]:
        arm.set_target(point)
        arm.wait(4)
    np.testing.assert_allclose(arm.pose[:3, 3], [0.4, 0, 0.4], atol=1e-3)


@pytest.mark.parametrize("step", [0.001, 0.0001])
def test_small_steps_into_a_table_add_up_and_the_arm_can_leave(witnessed, step):
    arm, witness = witnessed()
    arm.move_to_pose(pose_at(0.5, 0.1, 0.23))
    arm.move_until_contact([0, 0, -0.05])
    goal = arm.pose
    witness.take()
    for _ in range(3):  # Nor do refusals add up.
        with pytest.raises(CollisionError):
            for _ in range(round(0.026 / step)):
                goal[2, 3] -= step
                arm.move_linear(goal, touch=["table"])
    assert 15 < np.median(np.sort(witness.take()[:, 2])[-100:]) < 32
    arm.move_linear([0.5, 0.1, 0.25], touch=["table"], collision_force=5)
    assert np.abs(arm.wrench[:3]).max() < 5


def test_an_undeclared_load_does_not_add_to_the_next_moves(joints):
    arm = Panda.simulated("pick_and_place.xml", joints=joints)
    arm.world.add("ball", Sphere(0.02, mass=1.6), [0.45, 0.1, 0.22])
    arm.move_to_pose(pose_at(0.45, 0.1, 0.3), speed=1)
    arm.move_linear([0.45, 0.1, 0.22])
    arm.grasp(70)
    arm.move_linear([0.45, 0.1, 0.26], speed=0.1)
    arm.move_linear([0.45, 0.1, 0.6], speed=1)
    assert arm.world.pose("ball")[2, 3] > 0.57


def test_a_timeout_covers_planning_and_leaves_the_running_move_alone():
    arm, angles = Panda.simulated(), np.linspace(0, 63, 1000)
    circle = np.c_[0.45 + 0.1 * np.cos(angles), 0.1 * np.sin(angles), 0.4 + 0 * angles]
    start = arm.time
    with pytest.raises(PandaTimeoutError):
        arm.move_through(circle, timeout=0.005)
    assert arm.time - start < 0.01  # It never began.
    motion = arm.move_to_joints(turned(2.5), speed=0.01, wait=False)
    with pytest.raises(PandaTimeoutError):
        arm.move_to_joints(READY, timeout=0.02)
    arm.wait(12)
    assert not motion.done and arm.dq[0] > 0.01


def test_a_refused_move_leaves_a_velocity_in_force():
    arm = Panda.simulated()
    arm.set_gains(velocity_timeout=1)
    arm.set_joint_velocity([0.2, 0, 0, 0, 0, 0, 0])
    with pytest.raises(PlanningError):
        arm.move_linear([3, 0, 0])
    arm.wait(0.5)
    assert arm.dq[0] == pytest.approx(0.2, abs=0.01)
    arm.move_to_joints(READY)


def test_another_client_may_change_the_world_during_a_move():
    left, done = Panda.simulated("two_arms.xml", arm="left"), threading.Event()
    right = left.world.arm("right")

    def churn(arm, name):
        while not done.is_set():
            arm.world.add(name, Box(0.02, 0.02, 0.02), [0, 2, 0.5], fixed=True)
            assert name in arm.world.objects
            arm.world.remove(name)

    join, q = in_a_thread(churn, left, "theirs"), right.q
    with contextlib.ExitStack() as stack:
        stack.callback(done.set)
        for index in range(8):
            right.move_to_joints(q + 0.01 * (-1) ** index, speed=1)
            right.world.add(f"ours{index}", Sphere(0.02), [index, -2, 0.5], fixed=True)
    assert not join() and sum(name.startswith("ours") for name in left.world.objects) == 8


@pytest.mark.parametrize("mode", ["joint_impedance", "floating", "released"])
def test_the_mode_may_change_between_a_reset_and_the_next_state(mode):
    rig = Rig()
    rig.start(rig.planner.to_joints(rig.q, turned(1)))
    rig.wait(0.3)
    rig.simulator.reset()
    rig.controller.forget_state()
    rig.controller.change(mode=mode)
    rig.controller.stop()
    rig.wait(0.3)
    np.testing.assert_allclose(rig.q[:7], READY, atol=1e-3)


def test_an_arm_that_the_program_puts_elsewhere_is_held_there():
    arm = Panda.simulated()
    motion = arm.move_to_joints(turned(1), wait=False)
    arm.simulator.data.qpos[0] = -0.5
    arm.simulator.refresh()
    with pytest.raises(ExecutionError, match="reset"):
        motion.wait()
    arm.wait(0.5)
    assert arm.q[0] == pytest.approx(-0.5, abs=1e-3)


@pytest.fixture
def dispatched():
    rig = Rig()
    rig.wall = 0.0
    return rig, Dispatcher(lambda: rig.controller, clock=lambda: rig.wall)


def test_a_command_starts_once_and_never_after_a_later_stop(dispatched):
    _, dispatcher = dispatched
    move = Move(np.array([2.0]), at_rest(turned(1))[None], owner="a", number=5)
    assert dispatcher.receive(move) is dispatcher.receive(move)
    dispatcher.receive(Stop(owner="b", number=9))
    assert not dispatcher.receive(move).outcome
    dispatcher.receive(Stop(owner="a", number=7))
    dispatcher.receive(Stop(owner="a", number=2))
    dispatcher.receive(Cancel(owner="a", number=8))
    for number in 5, 6, 8:
        late = dispatcher.receive(Velocity(np.ones(7), owner="a", number=number))
        assert late.outcome.code is Code.INTERRUPTED
    assert not dispatcher.receive(Velocity(np.ones(7), owner="a", number=9)).outcome
    assert dispatcher.receive(Inquiry(owner="c", number=1)).outcome.code is Code.LOST


def test_a_force_ends_once_its_client_has_been_silent_on_both_clocks(dispatched):
    rig, dispatcher = dispatched
    dispatcher.receive(Target(wrench=PUSH, owner="a", number=1))

    def is_pushing_after(wall, simulated):
        dispatcher.receive(Inquiry(owner="a", number=1))
        rig.wall += wall
        rig.wait(simulated)
        dispatcher.end_orphans()
        return rig.controller.law == "force_control"

    assert is_pushing_after(0.3, 0.3) and is_pushing_after(9, 0.1) and is_pushing_after(0.1, 0.6)
    assert not is_pushing_after(0.4, 0.4)
    assert dispatcher.receive(Inquiry(owner="a", number=1)).outcome.code is Code.LOST


def test_commands_survive_the_wire_and_other_text_is_refused():
    points = np.random.default_rng(0).normal(size=(3, 3, 7))
    points[1, 2] = np.nan
    commands = [
        Move(np.arange(3.0), points, 1.7e9, Tolerances(force=np.inf), 0.5, owner="a", number=1),
        Target(pose_at(0.25, 0, 0.5), None, PUSH),
        Velocity(PUSH, True),
        Grip(0.01, 20),
        Stop(owner="a", number=2**62),
    ]
    for command in commands:
        read = wire.read_command(text := wire.write_command(command))
        assert type(read) is type(command)
        for name, value in vars(command).items():
            np.testing.assert_equal(
                *(getattr(v, "__dict__", v) for v in (getattr(read, name), value))
            )
        random = np.random.default_rng(0)
        for start in random.integers(len(text), size=200):
            with contextlib.suppress(CommandError):
                wire.read_command(
                    text[:start] + random.choice(["", "0", '"', "]"]) + text[start + 1 :]
                )
    for text in "", "[]", "[" * 10**5, '{"kind": "os.system"}', '{"kind": "Grip", "position": "1"}':
        with pytest.raises(CommandError, match="no command"):
            wire.read_command(text)
