"""The simulator as a process: bad starts, the wall clock, divergence, viewers and Ctrl-C."""

import signal
import time

import numpy as np
import psutil
import pytest
from simulation_interfaces.msg import Result, SimulationState
from simulator_probe import SimulatorProbe

from panda_core.robot import READY
from panda_core.ros.messages import to_nanoseconds


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-p", "model:=absent.xml"], "'absent.xml' is not a file"),
        (["-p", "real_time_factor:=0"], "real_time_factor must be a number from 0.001 to 100"),
        (["-p", "viewer:=window"], "there is no display"),
    ],
)
def test_a_bad_start_is_one_line(graph, monkeypatch, arguments, cause):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    process = graph.start("sim_com_node", *arguments)
    assert process.wait() == 1
    assert process.log.splitlines()[-1].startswith("error: ")
    assert cause in process.log and "Traceback" not in process.log


def test_the_wall_clock_holds_moves_and_refuses_late_answers(graph):
    factor = 0.02
    started = time.monotonic()
    sim = SimulatorProbe(graph, real_time_factor=factor, command_timeout=0.01)
    held = graph.wait_for(lambda: len(sim.states) > 10 and sim.states[-1])
    np.testing.assert_allclose(held.position[:7], READY, atol=1e-6)

    sim.send([20.0] + [0.0] * 7)
    graph.wait_for(lambda: sim.states[-1].position[0] > 1e-4)
    graph.wait_for(lambda: "no command for 0.01 s" in sim.process.log)
    assert to_nanoseconds(sim.states[-1].header.stamp) < (time.monotonic() - started) * factor * 1e9

    late = graph.node.create_timer(0.1, lambda: sim.send([5.0] + [0.0] * 7, sim.label_of(held)))
    sim.diagnostics(lambda report: report["message"] == "holding the arm: answers come too late")
    assert "answers come too late" in sim.process.log
    graph.node.destroy_timer(late)

    assert graph.set_parameter("sim_com_node", "real_time_factor", 0.001).successful
    sim.diagnostics(lambda report: float(report["real_time_factor"]) <= 0.002)
    assert sim.process.stop() == 0
    assert "Traceback" not in sim.process.log


def test_a_divergence_pauses_until_a_reset(graph, unstable_model):
    sim = SimulatorProbe(graph, lockstep=True, model=unstable_model)
    for _ in range(200):
        sim.send([1.0])
    sim.send([])  # Its refusal shows that the queue is empty.
    report = sim.diagnostics(lambda report: report["refused_commands"] == "1")
    assert "diverged" in report["message"]
    last_good = sim.state_at(round(float(report["simulated_time"]) * 1000))
    assert list(last_good.name) == ["spring"] and 1 < abs(last_good.velocity[0]) < 1e5
    assert "diverged after" in sim.process.log
    assert sim.mode() == SimulationState.STATE_PAUSED
    assert "reset" in sim.set_mode(SimulationState.STATE_PLAYING).error_message
    assert "reset" in sim.step(1).error_message

    sim.reset()
    assert sim.advance([0.5]).effort[0] == 0.5
    assert sim.set_mode(SimulationState.STATE_QUITTING).result == Result.RESULT_OK
    assert sim.process.wait() == 0


def test_the_web_viewer_stays_on_loopback_and_never_stalls_the_physics(graph):
    pytest.importorskip("mujoco.studio", reason="the web viewer came with MuJoCo 4")
    sim = SimulatorProbe(graph, lockstep=True, viewer="web")
    node = psutil.Process(sim.process.popen.pid)

    def listening():
        sockets = [each for child in node.children(True) for each in child.net_connections("tcp")]
        return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}

    assert graph.wait_for(listening) <= {"127.0.0.1", "::1"}
    viewers = node.children(True)
    for viewer in viewers:
        viewer.suspend()
    for _ in range(50):
        sim.advance([0.0] * 8)
    for viewer in viewers:
        viewer.resume()

    assert sim.process.stop(signal.SIGKILL) == -signal.SIGKILL
    graph.wait_for(lambda: not any(map(is_alive, viewers)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
