"""The generators and controllers follow smooth commands, and refuse what the robot would."""

import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

from panda_bridge.virtual.fci import server
from panda_bridge.virtual.fci.wire import Controller, Generator
from panda_control.hardware.modes import Mode
from panda_core.dynamics import Dynamics
from panda_core.joints import JointParameters
from panda_core.spatial import pose_from

JOINT1 = np.eye(7)[0]
SECONDS = 0.8


def rise(time):
    """From 0 to 1, with no velocity or acceleration at either end."""
    return time / SECONDS - np.sin(2 * np.pi * time / SECONDS) / (2 * np.pi)


def rate(time):
    return (1 - np.cos(2 * np.pi * time / SECONDS)) / SECONDS


def pose_of(state):
    return state["O_T_EE"].T.astype(float)


def moved(pose, twist):
    result = pose.copy()
    result[:3, 3], result[:3, :3] = pose[:3, 3] + twist[:3], pin.exp3(twist[3:]) @ pose[:3, :3]
    return result


@pytest.mark.parametrize("controller", list(Controller)[:2])
@pytest.mark.parametrize("generator", list(Generator)[:4])
def test_each_generator_is_followed_under_each_controller(serve, robot, generator, controller):
    client = serve(robot=robot).connect()
    start = client.start(generator, controller)
    random = np.random.default_rng(generator)
    way, twist = random.uniform(-0.15, 0.15, 7), random.uniform(-0.05, 0.05, 6)
    states = client.run(
        lambda time: {
            "q": start["q"] + rise(time) * way,
            "dq": rate(time) * way,
            "pose": moved(pose_of(start), rise(time) * twist).T,
            "twist": rate(time) * twist,
        },
        SECONDS,
    )
    assert client.answer() == "success" and states[-1]["robot_mode"] == Mode.IDLE
    assert_allclose(states["q"], states["q_d"], atol=1e-3)
    assert_allclose(states["O_T_EE"], states["O_T_EE_d"], atol=1e-3)
    assert_allclose(np.diff(states["q_d"][:-1], axis=0), 1e-3 * states["dq_d"][1:-1], atol=1e-6)
    assert np.abs(states["O_F_ext_hat_K"]).max() < 0.5
    if generator <= Generator.JOINT_VELOCITY:
        assert_allclose(states[-1]["q"], start["q"] + way, atol=2e-4)
    else:
        assert_allclose(pose_of(states[-1]), moved(pose_of(start), twist), atol=2e-4)


def test_the_elbow_moves_while_the_pose_stays(serve):
    client = serve().connect()
    start = client.start(Generator.CARTESIAN_POSITION)
    held = {"pose": start["O_T_EE"], "has_elbow": 1}
    states = client.run(lambda t: held | {"elbow": start["elbow"] + (0.2 * rise(t), 0)}, SECONDS)
    assert client.answer() == "success"
    assert states[-1]["elbow"] == pytest.approx(start["elbow"] + (0.2, 0), abs=1e-3)
    assert np.abs(states["O_T_EE"] - start["O_T_EE"]).max() < 1e-3


def test_an_fr3_finds_its_own_way_to_a_target_that_comes_once(serve):
    client = serve(robot="fr3").connect()
    start = client.start(Generator.JOINT_POSITION, is_async=1, max_velocities=0.5)
    client.write(q=start["q"] + 0.1)
    speeds = [0.0]
    while np.abs(client.read()["q"] - start["q"] - 0.1).max() > 1e-3:
        assert client.state["robot_mode"] == Mode.MOVE
        speeds.append(client.state["dq_d"].max())
    assert max(speeds) <= 0.5 + 1e-6
    assert (client.call("stop_move"), client.answer()) == ("preempted", "success")


@pytest.mark.parametrize("share", [0, 0.4, 0.999])
def test_the_zeros_that_finish_such_a_motion_are_no_target(serve, share):
    client = serve(robot="fr3").connect()
    start = client.start(Generator.JOINT_POSITION, is_async=1, max_velocities=0.5)["q"].copy()
    if share:
        client.write(q=start + 0.1)
        while client.read()["q_d"][0] - start[0] < 0.1 * share:
            pass
    last = client.run(lambda time: {}, 0)[-1]
    assert client.answer() == "success" and last["robot_mode"] == Mode.IDLE
    assert np.abs(last["dq"]).max() < 0.02
    assert np.all((last["q"] - start > 0.1 * share - 1e-3) & (last["q"] - start < 0.101))


def collide(served):
    """With a load that the robot does not know. The reflex may come before any state of a move."""
    client = served.connect()
    assert client.call("set_collision_behavior", torques=50, forces=5) == "success"
    assert client.call("move", generator=Generator.JOINT_VELOCITY) == "started"
    while not client.read()["last_errors"].any():
        client.write()
    assert client.answer() == "reflex" and client.errors() == {"cartesian_reflex"}
    return client


def test_in_lockstep_the_arm_has_settled_before_even_the_quickest_move(serve, monkeypatch):
    monkeypatch.setattr(server, "PERIOD", 0.2)  # As if three requests fitted into one period.
    client = serve(payload_mass=1.0).connect()
    assert client.call("set_collision_behavior", torques=50, forces=5) == "success"
    assert client.start(Generator.JOINT_VELOCITY)["robot_mode"] == Mode.MOVE


def while_yielding(served, client, *requests):
    """The arm has its collision anew just as the requests arrive, however slow this test is."""

    def collide_again():
        served.box._yields_until = served.box.time + 0.3
        client.tcp.sendall(b"".join(client.packed(name) for name in requests))

    served.between_periods(collide_again)


def test_a_recovery_is_answered_once_the_arm_has_yielded_and_stopped(serve, robot):
    served = serve(robot=robot, payload_mass=1.0, lockstep=False, patience=0.5)
    client, modes = collide(served), []
    served.server.watch = lambda: modes.append(served.box.true_mode)
    while_yielding(served, client, "recover", "move", "recover")
    assert [client.answer() for _ in range(3)] == ["not_possible", "not_possible", "success"]
    assert modes.count(Mode.RECOVERING) >= 290
    assert np.abs(client.fresh_state()["dq"]).max() < 0.012
    assert client.call("set_collision_behavior", torques=50, forces=50) == "success"
    start = client.start(Generator.JOINT_POSITION)["q_d"].copy()
    client.run(lambda time: {"q": start}, 0.05)
    assert client.answer() == "success"


@pytest.mark.parametrize("lockstep", [False, True])
def test_a_user_stop_or_the_clients_end_aborts_a_recovery(serve, lockstep):
    served = serve(payload_mass=1.0, lockstep=lockstep, patience=0.5)
    client, box = collide(served), served.box
    served.server.watch = lambda: box.is_recovering and box.press(Mode.USER_STOPPED)
    while_yielding(served, client, "recover")
    assert client.answer() == "user_stop"
    served.server.watch = lambda: box.is_recovering and client.close()
    served.between_periods(lambda: box.press(None))
    while_yielding(served, client, "recover")
    while served.server.arm.has_client:
        served.between_periods(lambda: None)
    assert served.connect().fresh_state()["robot_mode"] == Mode.REFLEX


def test_a_motion_starts_only_once_the_last_has_been_braked(serve):
    client = serve(lockstep=False, patience=0.5).connect()
    client.start(Generator.JOINT_VELOCITY)
    while client.state["dq_d"][0] < 1:  # By the states, since an answer to an old one is lost.
        client.write(dq=client.state["dq_d"] + 0.002 * JOINT1)
        assert client.read()["robot_mode"] == Mode.MOVE
    client.tcp.sendall(client.packed("stop_move") + client.packed("move"))
    assert [client.answer() for _ in range(3)] == ["preempted", "success", "started"]
    while client.read()["generator"] != Generator.JOINT_POSITION + 1:
        pass
    assert np.abs(client.state["dq"]).max() < 0.012


def after(moment, time):
    return float(time > moment)


BREACHES = {
    "joint_position_motion_generator_start_pose_invalid": (0, lambda s, t: {"q": s["q"] + 0.01}),
    "joint_motion_generator_velocity_limits_violation": (1, lambda s, t: {"dq": 8 * t**2 * JOINT1}),
    "joint_motion_generator_velocity_discontinuity": (1, lambda s, t: {"dq": 400 * t**2 * JOINT1}),
    "joint_motion_generator_acceleration_discontinuity": (
        0,
        lambda s, t: {"q": s["q"] + 9e-6 * after(0.01, t) * JOINT1},
    ),
    "cartesian_position_motion_generator_start_pose_invalid": (
        2,
        lambda s, t: {"pose": (pose_from((0, 0.01, 0)) @ pose_of(s)).T},
    ),
    "cartesian_position_motion_generator_invalid_frame": (2, lambda s, t: {"pose": pose_of(s)}),
    "cartesian_motion_generator_velocity_discontinuity": (3, lambda s, t: {"twist": 0.1}),
    "cartesian_motion_generator_joint_velocity_discontinuity": (
        3,
        lambda s, t: {"twist": (0, 2 * t, 0, 0, 0, 0)},
    ),
    "cartesian_motion_generator_start_elbow_invalid": (
        3,
        lambda s, t: {"has_elbow": 1, "elbow": (0.3, -1)},
    ),
    "cartesian_motion_generator_elbow_sign_inconsistent": (
        3,
        lambda s, t: {"has_elbow": 1, "elbow": (0, 1)},
    ),
    "controller_torque_discontinuity": (1, lambda s, t: {"torques": 1.01 * after(0.01, t)}),
    "joint_velocity_violation": (1, lambda s, t: {"torques": min(900 * t, 20) * JOINT1}),
}


@pytest.mark.parametrize("error", BREACHES)
def test_a_breach_is_a_reflex_that_stops_the_arm_until_a_recovery(serve, robot, error):
    client, (generator, command_at) = serve(robot=robot).connect(), BREACHES[error]
    is_external = "torques" in command_at(client.read(), 0)
    start = client.start(generator, Controller.EXTERNAL * is_external)
    client.run(lambda time: command_at(start, time), 2)
    assert client.answer() == "reflex" and error in client.errors()
    assert np.abs(client.fresh_state()["dq"]).max() < 0.005
    assert client.call("move") == client.call("set_load") == "not_possible"
    # As users' logs show, libfranka's examples get as far as their motion on an FR3.
    tuned = client.call("set_joint_impedance", stiffness=1000)
    assert tuned == {"panda": "not_possible", "fr3": "success"}[robot]
    assert client.call("recover") == "success" and client.call("move") == "started"


def test_a_motion_may_not_pass_a_limit_or_end_at_speed(serve):
    client = serve().connect()
    for seconds, error in (0.1, "velocity_discontinuity"), (9, "position_limits_violation"):
        client.start(Generator.JOINT_VELOCITY)
        client.run(lambda time: {"dq": min(5 * time, 2) * np.eye(7)[6]}, seconds)
        assert client.answer() == "reflex" and f"joint_motion_generator_{error}" in client.errors()
        assert client.call("recover") == ("needs_desk" if "position" in error else "success")


def test_an_fr3_has_the_limits_of_the_system_that_brought_its_protocol(serve):
    client = serve(robot="fr3").connect()
    # Older systems end joint 1 at 2.744 rad, and keep its 2.5 rad/s for 28 mrad longer.
    start = client.start(Generator.JOINT_POSITION)["q_d"].copy()
    client.run(lambda time: {"q": start + rise(time / 5) * 2.8 * JOINT1}, 5 * SECONDS)
    assert client.answer() == "success"
    assert client.fresh_state()["q"][0] == pytest.approx(2.8, abs=1e-3)
    client.start(Generator.JOINT_VELOCITY)
    states = client.run(lambda time: {"dq": -min(5 * time, 2.5) * JOINT1}, 9)
    assert client.answer() == "reflex" and all("velocity" in each for each in client.errors())
    reached = states["q_d"][states["generator"] > 0, 0].min()
    assert reached == pytest.approx(-2.9007 + (2.5 + 0.6599) ** 2 / 12, abs=0.005)


def test_an_fr3_has_one_error_for_a_target_past_a_limit(serve):
    client = serve(robot="fr3").connect()
    start = client.start(Generator.JOINT_POSITION, is_async=True, max_velocities=0.5)
    client.run(lambda time: {"q": start["q"] + 2.95 * JOINT1}, 0.01)
    assert client.answer() == "reflex" and client.errors() == {"joint_position_limits_violation"}


def test_lost_commands_are_made_up_for_until_the_twentieth(serve):
    client = serve(lockstep=False).connect()
    client.start(Generator.JOINT_VELOCITY)
    client.write(dq=0.001 * JOINT1)
    states = [client.read()]
    while states[-1]["generator"]:
        states.append(client.read())
    assert client.answer() == "reflex"
    assert client.errors() == {"communication_constraints_violation"}
    moving = np.array([state for state in states if state["dq_d"][0]])
    assert_allclose(moving["dq_d"][:, 0], 0.001 * np.arange(1, 21))
    assert_allclose(moving["success_rate"], 1 - 0.01 * np.arange(20))


def test_runs_in_lock_step_repeat_however_long_the_client_pauses(serve):
    ends = []
    for idle_states in 1, 200:
        served = serve(model="pick_and_place.xml")
        client, hand = served.connect(), served.connect(hand=True)
        for sign in 1, -1:
            for _ in range(idle_states):
                client.read()
            assert hand.call("move", width=0.04 + 0.02 * sign, speed=0.1) == "success"
            client.start(Generator.JOINT_VELOCITY, Controller.EXTERNAL)
            states = client.run(lambda time, sign=sign: {"torques": sign * 20 * time * JOINT1}, 0.1)
            assert client.answer() == "success"
        ends.append(np.r_[states["q"], states["tau_J"]])
    assert np.array_equal(*ends) and np.ptp(ends[0][:100, 0]) > 1e-4


def test_frames_a_load_and_stiffness_mean_what_libfranka_says(serve, robot):
    served = serve(robot=robot, payload_mass=1.0, joints="ideal")
    client, weight = served.connect(), 9.81
    tip, stiffness_frame = pose_from((0, 0, 0.05)), pose_from((0.1, 0, 0), (0.5, 0.5, 0.5, 0.5))
    before = client.fresh_state()
    assert client.call("set_end_effector", pose=tip.T) == "success"
    assert client.call("set_stiffness_frame", pose=stiffness_frame.T) == "success"
    client.start(Generator.JOINT_VELOCITY)
    state = client.run(lambda time: {}, 0.1)[-2]
    assert_allclose(state["F_T_EE"].T, before["F_T_NE"].T @ tip, atol=1e-6)
    assert_allclose(pose_of(state), pose_of(before) @ tip, atol=5e-3)  # It sags a little.
    # The robot holds up the load that it does not know, 10 cm behind the stiffness frame.
    axes, lift = (pose_of(state) @ stiffness_frame)[:3, :3], (0, 0, weight)
    at_the_frame = state["K_F_ext_hat_K"].reshape(2, 3) @ axes.T
    assert_allclose(at_the_frame, [lift, (0, 0.1 * weight, 0)], atol=0.25)
    assert_allclose(at_the_frame[0], state["O_F_ext_hat_K"][:3], atol=1e-4)
    # In the base's frame, the moment is that of the load's weight about the base's origin.
    assert_allclose(state["O_F_ext_hat_K"][3:], np.cross(pose_of(before)[:3, 3], lift), atol=0.25)
    assert client.answer() == client.call("set_stiffness_frame", pose=np.eye(4)) == "success"

    assert client.call("set_cartesian_impedance", stiffness=[3000, 3000, 500, 300, 300, 300])
    start = client.start(Generator.JOINT_VELOCITY, Controller.CARTESIAN_IMPEDANCE)
    sag = (pose_of(start) - pose_of(client.run(lambda time: {}, 1)[-2]))[2, 3]
    assert client.answer() == "success" and sag == pytest.approx(weight / 500, rel=0.1)

    load = {"mass": 1, "center": (0, 0, 0.1034)}
    assert client.call("set_load", **load) == "invalid"
    assert client.call("set_load", **load, inertia=1e-3 * np.eye(3)) == "success"
    client.start(Generator.JOINT_VELOCITY)
    state = client.run(lambda time: {}, 0.1)[-2]
    assert state["m_load"] == 1 and np.abs(state["O_F_ext_hat_K"]).max() < 0.1


@pytest.mark.parametrize(("share", "least", "most"), [(0.5, 0, 2e-5), (1.3, 0.05, 1)])
def test_a_joint_sticks_under_less_than_its_friction(serve, share, least, most):
    client, torques = serve().connect(), share * np.array(JointParameters().dry_friction) * JOINT1
    start = client.start(Generator.JOINT_VELOCITY, Controller.EXTERNAL)
    states = client.run(lambda time: {"torques": min(100 * time, 1) * torques}, 1)
    assert client.answer() == "success" and least <= abs(states["q"][-2] - start["q"]).max() < most


def test_a_bare_flange_stands_flat_while_it_presses_on_a_table(serve):
    """With the angles of the manual, and a law like that of libfranka's `force_control`."""
    served = serve(model="pick_and_place.xml", tool="none")
    client, arm = served.connect(), Dynamics(served.box.simulator.scene)
    ready = client.start(Generator.JOINT_POSITION)["q_d"].copy()
    way = np.array([0.0, 0.28, 0.0, -2.398, 0.0, 2.678, 0.785]) - ready
    client.run(lambda time: {"q": ready + rise(time / 2) * way}, 2 * SECONDS)
    assert client.answer() == "success"
    start, summed = client.start(Generator.JOINT_VELOCITY, Controller.EXTERNAL), np.zeros(7)

    def press(time):
        wanted = -9.81 * min(time / 0.5, 1) * arm.update(client.state["q"]).jacobian()[2]
        error = wanted - (client.state["tau_J"] - start["tau_J"])
        summed[:] += 1e-3 * error
        last = client.state["tau_J_d"]  # libfranka filters each command.
        return {"torques": last + 0.39 * (wanted + error + 2 * summed - last)}

    end = client.run(press, 3)[-2]
    assert client.answer() == "success" and end["O_F_ext_hat_K"][2] == pytest.approx(-9.81, abs=0.5)
    assert_allclose(pose_of(end), pose_of(start), atol=2e-3)
    assert pose_of(end)[2, 3] == pytest.approx(0.2, abs=3e-4)


def test_a_contact_is_flagged_and_only_the_upper_threshold_is_a_reflex(serve):
    client = serve(payload_mass=1.0).connect()
    for upper, ending in (15, "success"), (8, "reflex"):
        forces = np.array([5, upper])[:, None]
        assert client.call("set_collision_behavior", torques=50, forces=forces) == "success"
        assert client.start(Generator.JOINT_VELOCITY)["contact"].nonzero()[0].tolist() == [9]
        client.run(lambda time: {}, 0.05)
        assert client.answer() == ending and client.state["collision"][9] == (ending == "reflex")
