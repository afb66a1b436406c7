"""The simulator's topics and services, in lock-step."""

import mujoco
import numpy as np
import pytest
from geometry_msgs.msg import Point, PoseStamped
from rcl_interfaces.srv import DescribeParameters
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from simulation_interfaces import srv
from simulation_interfaces.msg import Result, SimulationState, SimulatorFeatures
from simulator_probe import SimulatorProbe
from std_msgs.msg import Float64MultiArray

from panda_core.dynamics import EQUATION_TERMS
from panda_core.gripper import FINGER_JOINTS
from panda_core.paths import PANDA_MJCF
from panda_core.robot import ARM_JOINTS, READY
from panda_core.ros.entities import setting_all
from panda_core.ros.messages import any_publisher, from_vector, to_nanoseconds
from sim_com_node import Simulator, SimulatorSettings

STOPPED, PLAYING, PAUSED = 0, 1, 2
ZERO = [0.0] * 8


@pytest.fixture(scope="module")
def running(module_graph, panda_with_ball):
    return SimulatorProbe(module_graph, lockstep=True, model=panda_with_ball, real_time_factor=1)


@pytest.fixture
def sim(running):
    running.set_mode(PLAYING)
    running.reset()
    return running


def test_each_command_advances_one_period_bit_for_bit(sim, panda_with_ball):
    reference = Simulator(SimulatorSettings(model=panda_with_ball))
    for torques in np.random.default_rng(0).normal(0, 40, (30, 8)):
        state = sim.advance(torques)
        reference.command(torques)
        expected = reference.step()
        assert to_nanoseconds(state.header.stamp) == expected.time_ns
        assert list(state.position) == [*expected.qpos[:7], *expected.qpos[7:9].clip(0, 0.04)]
        assert list(state.velocity) == expected.qvel[:9].tolist()
    assert list(state.name) == [*ARM_JOINTS, *FINGER_JOINTS]


def test_a_burst_of_plain_commands_loses_none(sim):
    for _ in range(50):
        sim.send(ZERO)
    assert sim.state_at(50).header.stamp.nanosec == 50_000_000


def test_effort_is_clamped_and_counted(sim):
    before = int(sim.diagnostics()["clamped_commands"])
    state = sim.advance([1e3, -1e3, 5, 0, 1e3, 0, 0, -1e3])
    assert list(state.effort) == [87, -87, 5, 0, 12, 0, 0, -70, -70]
    report = sim.diagnostics(lambda report: int(report["clamped_commands"]) == before + 1)
    assert float(report["command_age"]) == 0.001


def test_a_bad_command_is_refused_whole(sim):
    before = int(sim.diagnostics()["refused_commands"])
    for torques in [1.0] * 7, [1.0] * 7 + [float("nan")], [float("inf")] + [1.0] * 7:
        for _ in range(5):
            sim.send(torques)
    report = sim.diagnostics(lambda report: int(report["refused_commands"]) == before + 15)
    assert (report["simulated_time"], report["held"]) == ("0.0", "True")
    for cause in "each actuator, but this has 7", "data[7] is nan", "data[0] is inf":
        assert 1 <= sim.process.log.count(cause) < 5


def test_second_and_late_answers_are_dropped(sim):
    sim.send([1.0] * 8, "0.000000000")
    sim.send([2.0] * 8, "0.000000000")
    sim.send([3.0] * 8, "0.001000000")
    sim.send([4.0] * 8, "0.000000000")
    sim.send([5.0] * 8, "9.000000000")
    sim.send([6.0] * 8, "torques")
    assert [sim.state_at(step).effort[0] for step in (1, 2, 3)] == [1, 3, 6]


def test_labels_after_a_reset_and_the_mark_for_gravity(graph):
    """With a node of its own, whose log holds no earlier warning."""
    sim = SimulatorProbe(graph, lockstep=True, gravity_compensation=True)
    sim.send(ZERO, "0.000000000", "with_gravity")
    sim.send(ZERO, "0.001000000")
    sim.send(ZERO, "with_gravity")
    efforts = [sim.state_at(step).effort[3] for step in (1, 2, 3)]
    assert efforts == [0, pytest.approx(22.02, abs=0.01), 0]

    before = sim.state_at(3)
    sim.reset()
    sim.send(ZERO, sim.label_of(before))
    sim.advance(ZERO)
    assert "check that the label" not in sim.process.log
    sim.send(ZERO, "0.1000000")
    sim.advance(ZERO)
    assert "check that the label is f'{sec}.{nanosec:09d}'" in sim.process.log


def test_a_best_effort_controller_that_starts_late_gets_a_state_to_answer(sim):
    sim.advance(ZERO)
    node = sim.graph.node
    publisher = node.create_publisher(Float64MultiArray, "panda/joint_torques", any_publisher())
    subscription = node.create_subscription(
        JointState,
        "panda/joint_states",
        lambda state: publisher.publish(sim.message(ZERO, sim.label_of(state))),
        any_publisher(),
    )
    assert sim.state_at(10)
    node.destroy_subscription(subscription)
    node.destroy_publisher(publisher)


def test_all_topics_describe_the_same_instant(sim):
    graph = sim.graph
    poses, clocks = graph.listen(PoseStamped, "panda/tcp_pose"), graph.listen(Clock, "clock")
    slow = graph.listen(JointState, "joint_states")
    graph.wait_for(lambda: poses and clocks and slow)
    for _ in range(60):
        state = sim.advance(ZERO)
    stamp = state.header.stamp
    graph.wait_for(lambda: poses[-1].header.stamp == clocks[-1].clock == stamp)
    state.header.frame_id = ""
    graph.wait_for(lambda: state in slow)

    model = mujoco.MjModel.from_xml_path(str(PANDA_MJCF))
    data = mujoco.MjData(model)
    data.qpos = state.position
    mujoco.mj_kinematics(model, data)
    np.testing.assert_allclose(from_vector(poses[-1].pose.position), data.site("tcp").xpos)
    assert abs(poses[-1].pose.orientation.x) > 0.99
    assert poses[-1].header.frame_id == "panda_link0"
    assert {each.header.stamp.nanosec // 10**6 for each in slow} >= {0, 20, 40, 60}


def test_pause_step_and_the_brakes(sim):
    assert sim.step(1).result == Result.RESULT_OPERATION_FAILED
    sim.advance([5, 0, 0, 20, 0, 2, 0, -40])
    assert sim.set_mode(PAUSED).result == Result.RESULT_OK
    assert sim.mode() == PAUSED
    assert sim.step(299).result == Result.RESULT_OK
    stopped = sim.state_at(300)
    sim.step(300)
    later = sim.state_at(600)
    assert stopped.position[0] > 0.01
    np.testing.assert_allclose(later.position[:7], stopped.position[:7], atol=1e-6)
    assert list(later.effort) == [0] * 9 and 0.01 < later.position[7] < 0.03
    assert "no command for 0.1 s: holding the arm" in sim.process.log
    assert "from 1 to 1000000" in sim.step(2**63).error_message


def test_stop_resets_and_wrong_transitions_have_their_codes(sim):
    codes = srv.SetSimulationState.Response
    sim.advance(ZERO)
    assert sim.set_mode(PLAYING).result == codes.ALREADY_IN_TARGET_STATE
    assert sim.set_mode(SimulationState.STATE_NO_WORLD).result == codes.INCORRECT_TRANSITION
    sim.states.clear()
    assert sim.set_mode(STOPPED).result == Result.RESULT_OK
    np.testing.assert_allclose(sim.state_at(0).position[:7], READY, atol=1e-12)
    assert sim.set_mode(PAUSED).result == codes.INCORRECT_TRANSITION


def test_reset_scopes(sim):
    scopes = srv.ResetSimulation.Request
    for _ in range(5):
        moved = sim.advance(ZERO)
    sim.call(srv.ResetSimulation, "reset_simulation", scope=scopes.SCOPE_STATE)
    assert not any(sim.state_at(6).velocity)
    sim.states.clear()
    moved = sim.advance(ZERO, after=6)
    sim.call(srv.ResetSimulation, "reset_simulation", scope=scopes.SCOPE_TIME)
    assert sim.state_at(0).position == moved.position
    refusal = sim.call(srv.ResetSimulation, "reset_simulation", scope=64).result
    assert refusal.result == Result.RESULT_FEATURE_UNSUPPORTED


def test_the_states_count_the_resets_and_no_other_message_does(graph):
    scopes, arms = srv.ResetSimulation.Request, ["", "left/", "right/"]
    sim = SimulatorProbe(graph, lockstep=True, model="two_arms.xml")
    states = [graph.listen(JointState, f"{arm}panda/joint_states") for arm in arms]
    others = [
        graph.listen(JointState, f"left/{name}") for name in ("joint_states", "panda/dynamics/bias")
    ]
    poses = graph.listen(PoseStamped, "left/panda/tcp_pose")

    def marks_at(milliseconds):
        def have_arrived():
            newest = [each[-1].header for each in (*states, *others, poses) if each]
            stamps = [to_nanoseconds(header.stamp) for header in newest]
            return stamps == [milliseconds * 10**6] * 6

        graph.wait_for(have_arrived)
        return {each[-1].header.frame_id for each in states}

    assert marks_at(0) == {""}
    for scope, milliseconds, mark in (
        (scopes.SCOPE_STATE, 1, "reset_1"),
        (scopes.SCOPE_TIME | scopes.SCOPE_SPAWNED, 0, "reset_1"),
        (scopes.SCOPE_STATE, 1, "reset_2"),
        (scopes.SCOPE_ALL, 0, "reset_3"),
    ):
        sim.call(srv.ResetSimulation, "reset_simulation", scope=scope)
        assert marks_at(milliseconds) == {mark}
    sim.send(ZERO * 2)
    assert marks_at(1) == {"reset_3"}
    first = next(each for each in states[0] if to_nanoseconds(each.header.stamp))
    assert first.header.frame_id == "reset_1"
    assert {message.header.frame_id for each in others for message in each} == {""}
    assert len({pose.header.frame_id for pose in poses}) == 1


def test_a_free_body_is_set_and_read(sim):
    def set_ball(state, entity="ball"):
        request = setting_all(srv.SetEntityState.Request(entity=entity, state=state))
        return sim.graph.call(srv.SetEntityState, "sim_com_node/set_entity_state", request).result

    state = sim.call(srv.GetEntityState, "get_entity_state", entity="ball").state
    assert state.pose.position == Point(x=2.0, y=0.0, z=1.0)
    state.pose.position.y, state.twist.linear.y = 3.0, 10.0
    assert set_ball(state).result == Result.RESULT_OK
    sim.advance(ZERO)
    moved = sim.call(srv.GetEntityState, "get_entity_state", entity="ball").state
    assert moved.pose.position.y == pytest.approx(3.01)

    missing = set_ball(state, entity="bal")
    assert missing.result == Result.RESULT_NOT_FOUND and "has ball" in missing.error_message
    state.pose.orientation.w = 0.0
    assert set_ball(state).result == 101
    state.pose.orientation.w, state.pose.position.x = 1.0, float("nan")
    assert "position must be finite" in set_ball(state).error_message
    state.header.frame_id = "table"
    assert "frame_id" in set_ball(state).error_message
    assert sim.call(srv.GetEntityState, "get_entity_state", entity="ball").state == moved


def test_features(sim):
    features = sim.call(srv.GetSimulatorFeatures, "get_simulator_features").features.features
    assert SimulatorFeatures.STEP_SIMULATION_MULTIPLE in features
    assert SimulatorFeatures.SPAWNING in features and SimulatorFeatures.ENTITY_TAGS not in features


def test_parameters_are_described_and_checked(sim):
    def set_to(name, value):
        return sim.graph.set_parameter("sim_com_node", name, value)

    (about,) = sim.call(
        DescribeParameters, "describe_parameters", names=["command_timeout"]
    ).descriptors
    assert "brakes" in about.description and about.floating_point_range[0].to_value == 3600
    assert "from 0 to 3600" in set_to("command_timeout", -1).reason
    assert not set_to("command_timeout", float("nan")).successful
    assert not set_to("command_timeout", "long").successful
    assert not set_to("lockstep", False).successful
    assert set_to("command_timeout", 1).successful
    sim.advance([1.0] * 8)
    sim.set_mode(PAUSED)
    sim.step(199)
    assert sim.state_at(200).effort[0] == 1
    assert set_to("command_timeout", 0.1).successful


def test_the_equations_terms_balance_and_belong_to_their_state(sim):
    graph = sim.graph
    heard = [graph.listen(JointState, f"panda/dynamics/{term}") for term in EQUATION_TERMS]
    graph.wait_for(lambda: all(heard))
    for _ in range(5):
        state = sim.advance([3, -2, 1, 20, 0, 2, 0, -5])
    graph.wait_for(lambda: all(each[-1].header.stamp == state.header.stamp for each in heard))
    inertial, bias, actuator, *others = (np.array(each[-1].effort) for each in heard)
    assert heard[0][-1].name == state.name and np.abs(inertial).max() > 1
    np.testing.assert_array_equal(actuator, state.effort)
    np.testing.assert_allclose(inertial + bias, actuator + sum(others), atol=1e-6)


def test_the_golfer_runs_in_the_same_node(graph):
    sim = SimulatorProbe(graph, lockstep=True, model="golfer.xml")
    state = sim.advance([200.0] * 41)
    efforts = dict(zip(state.name, state.effort, strict=True))
    assert (len(efforts), efforts["lumbar_flexion"], efforts["left_wrist_flexion"]) == (41, 150, 50)
