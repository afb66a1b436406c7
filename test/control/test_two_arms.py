"""Two arms on one clock, each with its own commands, brakes, controller and client."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from panda_control import ModelError, NotConnectedError, Panda
from panda_core.errors import CommandError
from panda_core.paths import EXAMPLES_DIR
from panda_core.robot import READY
from panda_tools.report.cli import main as report
from sim_com_node import Simulator, SimulatorSettings
from sim_com_node.playback import Playback

SCENE, TURN = "two_arms.xml", np.eye(8)[0]


def floating(**settings):
    return Simulator(SimulatorSettings(SCENE, gravity_compensation=True, **settings))


@pytest.mark.parametrize("robot", ["panda", "fr3"])
def test_the_hand_over_example(robot):
    lines = (EXAMPLES_DIR / "hand_over.py").read_text()
    exec(lines.replace("Panda(", f'Panda.simulated("{SCENE}", robot="{robot}", '), names := {})
    bar = names["left"].simulator.data.body("bar").xpos
    np.testing.assert_allclose(bar, [0.15, 0.2, 0.015], atol=2e-3)
    with pytest.raises(NotConnectedError, match="closed"):
        names["right"].wait(1)


def test_each_arm_has_its_own_brakes_and_the_root_takes_both():
    simulator = floating(command_timeout=0.1)
    simulator.command(TURN, arm="right")
    state = simulator.step(50)
    assert simulator.held_arms == ["left"] and abs(state.qvel[0]) < 1e-6 < state.qvel[9]
    simulator.command(-TURN, arm="left")
    assert simulator.step(70).qvel[0] < 0 and simulator.held_arms == ["right"]
    simulator.command(np.r_[TURN, 2 * TURN])
    assert simulator.step().effort[[0, 9]] == pytest.approx([1, 2]) and not simulator.held
    for values, arm, cause in (TURN, "", "16 values"), (TURN[1:], "left", "8"), (TURN, "x", "left"):
        with pytest.raises(CommandError, match=cause):
            simulator.command(values, arm=arm)


def test_lock_step_waits_for_each_arm_that_has_a_controller():
    playback = Playback(floating(), True, lambda state: None, pytest.fail)

    def answer(arm, time_ns):
        playback.command(TURN, time_ns, arm=arm)
        return playback.simulator.state.time_ns

    assert answer("left", 0) == 10**6
    assert answer("right", 0) == 10**6  # Too late, but from now on it is awaited.
    assert [answer(arm, 10**6) for arm in ("left", "left", "right")] == [10**6, 10**6, 2 * 10**6]
    answer("left", 2 * 10**6)
    playback.stop_awaiting("right")
    assert answer("left", 3 * 10**6) == 4 * 10**6


def test_two_threads_move_both_at_once_and_each_arm_gets_its_report(tmp_path):
    with pytest.raises(ModelError, match="choose one of left, right"):
        Panda.simulated(SCENE)
    with Panda.simulated(SCENE, arm="left", record=tmp_path / "bag") as left:
        right = left.world.arm("right")
        assert right.world.arm("left") is left and left.world.arms == ["left", "right"]
        assert right.robot.joints[0] == "right_panda_joint1"
        np.testing.assert_allclose(left.world.pose("right")[:3, 3], [1.2, 0, 0], atol=1e-12)
        with ThreadPoolExecutor() as pool:
            list(pool.map(Panda.move_to_joints, (left, right), (READY + 0.3, READY - 0.2)))
        np.testing.assert_allclose([left.q - 0.3, right.q + 0.2], [READY] * 2, atol=1e-3)
    page = tmp_path / "page.html"
    assert report([str(tmp_path / "bag"), "-o", str(page)]) == 1
    assert report([str(tmp_path / "bag"), "-o", str(page), "--namespace", "right"]) == 0
    assert "left out" not in page.read_text()


def test_another_motor_in_the_scene_stays_braked_while_the_arm_moves(write_model):
    belt = """<include file="scene.xml"/><worldbody><body pos="1 1 1">
      <joint name="lift" type="slide"/><geom size="0.05"/></body></worldbody>
      <actuator><motor joint="lift" ctrlrange="-50 50"/></actuator>"""
    with Panda.simulated(write_model(belt)) as arm:
        arm.move_to_joints(READY + 0.2)
        assert abs(arm.simulator.state.qpos[9]) < 1e-5 and not arm.simulator.held
