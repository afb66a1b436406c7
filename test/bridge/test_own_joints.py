"""The mock with joints of a file: what `panda-identify` finds of them, and what the bridge does."""

import numpy as np
import pytest
from own_joints import errors, read, write_unknown_joints

from benchmarks import bags
from panda_control.controller.controller import Controller
from panda_control.settings import ControllerSettings
from panda_core.dynamics import Dynamics
from panda_core.robot import ARM_JOINTS, READY
from panda_core.scene import Scene
from panda_tools.identify.cli import main
from panda_tools.identify.excitation import plan_excitation


def record(rehearsal, folder):
    """The topics of a launch while the arm moves, with states at 200 Hz."""
    messages, robot, controller = [], rehearsal.robot, rehearsal.controller
    arm = Dynamics()

    def add(topic, content):
        messages.append((topic, 1 + robot.time, content))

    def watch():
        if (step := round(1000 * robot.time)) % 5:
            return
        stamp = 1 + robot.time
        add("/franka/joint_states", bags.joint_state(stamp, *robot.reported, names=ARM_JOINTS))
        gravity = arm.update(robot.reported[0]).bias()
        add("/panda/joint_torques", bags.command(stamp, gravity + robot.command))
        if controller.enabled and controller.reference is not None:
            desired = controller.reference
        elif robot.execution and not step % 50:
            desired = robot.desired
        else:
            return
        add("/panda/desired_joint_states", bags.joint_state(stamp, *desired[:2], names=ARM_JOINTS))

    rehearsal.watch = watch
    return lambda: bags.write_bag(folder / "bag", messages)


@pytest.mark.parametrize("under_torque", [False, True])
def test_the_mocks_friction_is_found_through_its_noise_and_its_masses(
    rehearse, tmp_path, under_torque
):
    truth = write_unknown_joints(tmp_path / "truth.yaml", 2 + under_torque)
    rehearsal = rehearse(mock={"joints": truth}, with_controller=True)
    arm, write = rehearsal.client(), record(rehearsal, tmp_path)
    arm.wait(0.5)  # The sensors' offsets push the arm against the driver's springs.
    arm.enable_torque(under_torque)
    for plan in plan_excitation(arm, 12, 0.6):
        arm.move_to_joints(plan.end, speed=plan.speed)
    assert main([str(write()), "--out", str(tmp_path / "found.yaml")]) == 0
    off = errors(tmp_path / "found.yaml", truth)
    assert off["damping"].max() < 0.2
    assert off["dry_friction"].max() < 0.1 and off["sensor_friction"].max() < 0.05


def test_the_bridge_takes_the_sensors_offsets_out_of_the_wrench(rehearse, tmp_path):
    truth = write_unknown_joints(tmp_path / "truth.yaml", 4)
    felt = []
    for mock, bridge in (truth, "identified"), (truth, truth), ("identified", "identified"):
        rehearsal = rehearse(mock={"joints": mock}, joints=bridge)
        rehearsal.run(0.3)
        felt.append(rehearsal.loop.sensor.torques)
    np.testing.assert_allclose(felt[0] - felt[2], -read(truth)[0]["sensor_offset"], atol=0.05)
    np.testing.assert_allclose(felt[1], felt[2], atol=0.05)


def test_whatever_the_file_holds_a_real_arms_controller_makes_up_for_little(tmp_path):
    def with_values(friction, damping, armature):
        rows = {"dry_friction": friction, "damping": damping, "armature": armature}
        path = tmp_path / f"{friction}.yaml"
        path.write_text("version: 1" + "".join(f"\n{name}: {[v] * 7}" for name, v in rows.items()))
        return path

    def response(joints, mode):
        """To joints that turn, but get nowhere."""
        scene = Scene("panda.xml", tool="none", joints=joints)
        controller = Controller(ControllerSettings(on_hardware=True, mode=mode), scene)
        controller.enabled = True
        for step in range(1000):
            torque = controller.update(step / 1000, READY, np.full(7, 0.1), np.zeros(7))
        return torque

    most, much, none = (with_values(*each) for each in ((4, 5, 1), (1.3, 2, 0.4), (0, 0, 0.1)))
    more = response(most, "joint_impedance") - response(none, "joint_impedance")
    np.testing.assert_allclose(more, [0.6] * 4 + [0.4] * 3, atol=0.01)
    np.testing.assert_array_equal(response(most, "tracking"), response(much, "tracking"))
