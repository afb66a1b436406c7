"""A user's control law in a process of its own, as far as DDS and the clocks can break it."""

import gc
import re
import signal
import sys
import threading
import time

import numpy as np
import pytest
from arm_probe import EMULATED, PERIOD, ArmProbe
from bridge_probe import BridgeProbe
from sensor_msgs.msg import JointState

from panda_control import ExecutionError, Panda, PlanningError
from panda_core.paths import CONFIG_DIR, EXAMPLES_DIR

TURNING = """
    from panda_control import Panda
    arm = Panda(timeout=120)
    arm.enable_torque()
    def law(state):  # It swings for ever.
        speed = 0.4 if state.time % 4 < 2 else -0.4
        return state.mass_matrix @ (10 * ([speed, 0, 0, 0, 0, 0, 0] - state.dq))
    arm.control(law)
"""
# A lease runs on the wall clock. On a busy machine it would end a law before command_timeout does.
BRIDGE_WITH_A_LONG_LEASE = """
from panda_bridge.node.node import main
from panda_control import commands
commands._LONG_LEASE *= 100
main()
"""


def miss_of_the_example(graph, share=1):
    """Half of its circle has the highest speed and acceleration."""
    text = (EXAMPLES_DIR / "own_controller.py").read_text()
    log = graph.finish(graph.script(text.replace("duration=", f"duration={share} * ")))
    return float(re.search(r"largest miss: ([\d.]+) mm", log)[1])


def end_a_law_with(how, probe):
    script = probe.graph.script(TURNING)
    probe.wait_until_moving(0.2)
    script.stop(how)
    assert script.log.splitlines()[-1:] == ["KeyboardInterrupt"] * (how == signal.SIGINT)


def spring(goal):
    return lambda state: state.mass_matrix @ (100 * (goal - state.q) - 20 * state.dq)


def test_on_the_wall_clock_the_example_draws_its_circle_and_a_late_law_is_stopped(graph):
    probe = ArmProbe(graph)
    pace = {"real_time_factor": 0.125 if EMULATED else 0.3, "control_period": PERIOD}
    graph.start("sim_com_node", model="panda.xml", command_timeout=0, **pace)
    graph.start("panda_control.node", law_timeout=0.2)
    graph.diagnostics("sim_com_node", lambda report: report["held"] == "False")
    assert miss_of_the_example(graph, share=0.55) < 2
    with Panda(graph.namespace, timeout=120) as arm:
        release = threading.Event()

        def law(state):
            if state.dq[0] > 0.2:
                release.wait()
            return [1, 0, 0, 0, 0, 0, 0]

        with pytest.raises(ExecutionError, match="no fresh command"):
            arm.control(law)
        assert np.abs(arm.dq).max() < 0.01
        arm.control(spring(arm.q), duration=0.05)  # While the last one still hangs.
        release.set()
    end_a_law_with(signal.SIGINT, probe)
    probe.wait_until_still()


def test_behind_the_bridge_the_example_draws_its_circle_and_a_killed_law_is_stopped(graph):
    (program := graph.folder / "bridge.py").write_text(BRIDGE_WITH_A_LONG_LEASE)
    probe = BridgeProbe(graph, program=program)
    graph.start("panda_control.node", "--params-file", CONFIG_DIR / "controller_on_hardware.yaml")
    probe.wait_until_ready()
    probe.wait_for_commands()
    assert miss_of_the_example(graph, share=0.55) < 6
    end_a_law_with(signal.SIGKILL, probe)
    probe.report(lambda report: "no fresh command" in report["stop_cause"])
    probe.assert_held_at_rest()


@pytest.fixture(scope="module")
def probe(module_graph):
    return ArmProbe.simulated(module_graph, model="panda.xml")


def test_the_example_draws_its_circle(probe):
    assert miss_of_the_example(probe.graph) < 2


def test_a_slow_law_is_never_late_and_runs_as_in_this_process(probe):
    def run(arm, pause):
        arm.world.reset()
        goal, states, hand = arm.q + 0.1, [], []

        def law(state):
            states.append(state)
            time.sleep(pause * (len(states) == 5))
            if len(states) == 30:
                hand.append(arm.grasp(allow_empty=True, wait=False))
            return spring(goal)(state)

        with arm.log() as log:
            arm.control(law, duration=0.3)
        assert hand[0].wait() < 1e-3
        np.testing.assert_allclose(np.diff(log.time), PERIOD)
        during = log.q[log.time.tolist().index(states[0].time) :][: len(states)]
        np.testing.assert_array_equal(during, [state.q for state in states])
        return during

    with Panda(probe.graph.namespace, timeout=120, stepped=True) as arm:
        over_ros = run(arm, pause=0.5)
    here = run(Panda.simulated("panda.xml", control_period=PERIOD), pause=0)
    np.testing.assert_allclose(over_ros, here, atol=1e-6)


def test_failures_leave_the_arm_held_and_a_dropped_arm_frees_its_threads(probe):
    probe.reset()
    before = threading.active_count(), sys.getswitchinterval(), gc.get_threshold()
    arm = Panda(probe.graph.namespace, timeout=120)
    with pytest.raises(ExecutionError, match="joint1 is near its velocity limit"):
        arm.control(lambda state: [80, 0, 0, 0, 0, 0, 0])
    with pytest.raises(ZeroDivisionError):
        arm.control(lambda state: [-2 / (state.dq[0].item() > -0.3), 0, 0, 0, 0, 0, 0])
    assert np.abs(arm.dq).max() < 0.01
    arm.move_to_joints(arm.robot.ready, speed=1)
    arm.control(spring(arm.q), wait=False)
    probe.graph.diagnostics("controller_node", lambda report: report["law"] == "client")
    del arm
    gc.collect()  # An exception's traceback has held it.
    probe.graph.diagnostics("controller_node", lambda report: report["law"] == "tracking")
    probe.graph.wait_for(
        lambda: (threading.active_count(), sys.getswitchinterval(), gc.get_threshold()) == before
    )


def test_the_simulation_goes_on_after_a_killed_law(probe):
    probe.reset()
    end_a_law_with(signal.SIGKILL, probe)
    probe.wait_until_still()


def test_a_timed_trajectory_and_joint_targets_arrive(probe):
    probe.reset()
    with Panda(probe.graph.namespace, timeout=120) as arm:
        rows = [start := arm.q, start + 0.1]
        with pytest.raises(PlanningError, match="multiply the times"):
            arm.follow([0, 0.05], rows)
        arm.follow([0, 0.5], rows)
        np.testing.assert_allclose(arm.state.q, rows[1], atol=0.005)
        arm.set_joint_target(start, stiffness=[200] * 4 + [50] * 3)
        probe.graph.wait_for(lambda: np.abs(arm.q - start).max() < 0.01)
        topic = probe.graph.publisher(JointState, "panda/target_joints")
        target = JointState(name=arm.robot.joints, position=rows[1].tolist())
        probe.graph.wait_for(lambda: topic.publish(target) or np.abs(arm.q - rows[1]).max() < 0.01)
