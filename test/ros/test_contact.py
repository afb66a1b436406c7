"""Wrenches, collisions and velocities over DDS: from the client, and from others' messages."""

import os
import pty

import numpy as np
import pytest
from arm_probe import JOINT1, ArmProbe, point, trajectory
from control_msgs.msg import JointJog, JointTolerance
from geometry_msgs.msg import Twist, TwistStamped, WrenchStamped

from panda_control import Box, CollisionError, CommandError, ExecutionError, Panda
from panda_core.dynamics import Dynamics
from panda_core.robot import READY
from panda_core.ros.messages import from_wrench, to_vector

TOUCH = 0.475  # The TCP's height when the fingers meet the shelf.


@pytest.fixture(scope="module")
def running(module_graph):
    return ArmProbe.simulated(module_graph, joints="identified")


@pytest.fixture(scope="module")
def publishers(running):
    """Made early, so that the controller knows them by the time of their only message."""
    kinds = {"twist": Twist, "twist_stamped": TwistStamped, "joint_jog": JointJog}
    return {name: running.graph.publisher(kind, f"panda/{name}") for name, kind in kinds.items()}


@pytest.fixture(scope="module")
def connected(running, publishers):
    with Panda(running.graph.namespace, speed=1, timeout=120) as arm:
        yield arm


@pytest.fixture
def probe(running, connected):
    connected.stop()
    connected.world.reset()
    return running


@pytest.fixture
def arm(probe, connected):
    connected.world.add("shelf", Box(0.1, 0.2, 0.02), [0.307, 0, TOUCH - 0.0188], fixed=True)
    return connected


def tcp(probe):
    return Dynamics().update(probe.q).tcp()[0]


def test_the_client_touches_presses_and_reads_the_wrench(probe, arm):
    assert arm.move_until_contact([0, 0, -0.03])
    assert arm.pose[2, 3] == pytest.approx(TOUCH, abs=1e-3)
    with pytest.raises(CommandError, match="max_force"):
        arm.set_target(arm.pose, wrench=[0, 0, -40, 0, 0, 0])
    arm.set_target(arm.pose, [600, 600, 0, 30, 30, 30], [0, 0, -10, 0, 0, 0])
    wrenches = probe.graph.listen(WrenchStamped, "panda/wrench", 1)
    probe.graph.wait_for(lambda: wrenches and abs(from_wrench(wrenches[-1].wrench)[2] - 10) < 1.5)
    assert wrenches[-1].header.frame_id == "panda_link0"
    arm.wait(0.2)
    arm.tare()
    assert abs(arm.wrench[2]) < 0.5
    arm.set_payload(0.5)
    assert arm.wrench[2] > 10
    arm.set_payload(0)


def test_a_goal_is_aborted_at_the_force_that_it_names(probe, arm):
    down = trajectory(point(2, READY + np.array([0, 0.03, 0, -0.05, 0, 0.08, 0])))
    tolerance = JointTolerance(name="tcp_force", position=6.0)
    _, result = probe.send(down, path_tolerance=[tolerance]).end()
    assert result.error_code == result.PATH_TOLERANCE_VIOLATED
    assert 6 < float(result.error_string.split()[3]) < 20


def test_a_twist_raises_at_a_collision(probe, arm):
    def has_collided():
        try:
            arm.set_twist([0, 0, -0.05, 0, 0, 0])
        except CollisionError as collision:
            return collision.force[2] > 15

    probe.graph.wait_for(has_collided)
    probe.graph.wait_for(lambda: np.abs(arm.wrench).max() < 5)


def test_a_motion_that_is_not_waited_for_can_be_cancelled(probe, connected):
    motion = connected.move_to_joints(READY + 2.5 * JOINT1, speed=0.02, wait=False)
    probe.wait_until_moving(0.01)
    assert not motion.done
    motion.cancel()
    probe.wait_until_still()
    with pytest.raises(ExecutionError, match="stopped"):
        motion.wait()
    motion = connected.move_to_joints(READY, wait=False)
    probe.graph.wait_for(lambda: motion.done)
    np.testing.assert_allclose(probe.q, READY, atol=2e-3)


def stamped(frame, velocity):
    message = TwistStamped(twist=Twist(linear=to_vector(velocity)))
    message.header.frame_id = frame
    return message


@pytest.mark.parametrize(
    ("topic", "message", "way"),
    [
        ("twist", Twist(linear=to_vector([0.5, 0, 0])), [1, 0, 0]),  # As teleop_twist_keyboard.
        ("twist_stamped", stamped("teleop_twist_joy", [0, 0.7, 0]), [0, 1, 0]),
        ("twist_stamped", stamped("panda_hand_tcp", [0, 0, 0.1]), [0, 0, -1]),
        ("joint_jog", JointJog(joint_names=["panda_joint1"], velocities=[-0.3]), [0, -1, 0]),
    ],
)
def test_one_message_of_another_program_moves_the_arm_and_lapses(
    probe, publishers, topic, message, way
):
    start = tcp(probe)
    publishers[topic].publish(message)
    probe.graph.wait_for(lambda: (tcp(probe) - start) @ way > 0.01)
    probe.wait_until_still()
    moved = tcp(probe) - start
    assert moved @ way < 0.06 and np.linalg.norm(np.cross(moved, way)) < 0.003


def test_bad_velocities_are_refused(probe, publishers):
    for topic, message, cause in (
        ("twist_stamped", stamped("camera", [0.1, 0, 0]), "not 'camera'"),
        ("twist", Twist(linear=to_vector([np.nan, 0, 0])), "must be below"),
        ("joint_jog", JointJog(joint_names=["elbow"], velocities=[1.0]), "elbow"),
    ):
        publishers[topic].publish(message)
        probe.graph.wait_for(lambda cause=cause: cause in probe.controller.log)
    np.testing.assert_allclose(probe.q, READY, atol=1e-3)


def test_the_keyboard_drives_the_arm_from_a_terminal(probe):
    keys, terminal = pty.openpty()
    program = f"""
        import os, sys
        from panda_tools import teleop
        sys.stdin = open(os.open({os.ttyname(terminal)!r}, os.O_RDWR | os.O_NOCTTY))
        sys.exit(teleop.main())
    """
    teleop = probe.graph.script(program)
    probe.graph.wait_for(lambda: "Hold a key" in teleop.log)
    os.write(keys, b"r")
    probe.graph.wait_for(lambda: tcp(probe)[2] > 0.492)
    os.write(keys, b"q")
    probe.graph.finish(teleop)
