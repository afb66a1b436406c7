"""Another thread changes the scene's objects while a client drives the arm."""

import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose

from panda_bridge.virtual.fci.fair_lock import FairLock
from panda_bridge.virtual.fci.wire import Controller, Generator
from panda_core.paths import PANDA_MJCF
from panda_core.spatial import pose_from
from sim_com_node.world import SimulatedWorld

BALL = '<mujoco><worldbody><body><freejoint/><geom size="0.02"/></body></worldbody></mujoco>'


@pytest.fixture(scope="module")
def ball_before_the_arm(write_model):
    """Without the ball, the arm's joints have other indices."""
    ball = '<body name="first" pos="2 0 1"><freejoint/><geom size="0.02"/></body>'
    return write_model(f"<worldbody>{ball}</worldbody>", f'<include file="{PANDA_MJCF}"/>')


def test_the_arm_feels_nothing_of_objects_that_come_and_go(serve, ball_before_the_arm):
    def swing(changes):
        served = serve(model=ball_before_the_arm, robot="fr3", joints="ideal", payload_mass=2.0)
        world, client = SimulatedWorld(served.box.simulator, served.server.lock), served.connect()
        assert client.call("set_load", mass=1.5, center=(0, 0, 0.1), inertia=np.eye(3)) == "success"
        client.start(Generator.JOINT_VELOCITY, Controller.EXTERNAL)
        for period in range(120):
            if period in changes:
                world.change(changes[period](world.scene))
            client.write(torques=np.full(7, 0.3))
            client.read()
        assert not client.errors()
        return served.box, client.state

    _, alone = swing({})
    box, state = swing(
        {
            40: lambda scene: scene.without("first"),
            80: lambda scene: scene.with_object("ball", BALL, pose_from((0, 2, 1))),
        }
    )
    assert np.abs(alone["dq"]).max() > 0.1
    for field, noise in ("q", 2e-5), ("tau_ext_hat_filtered", 0.01):
        assert_allclose(state[field], alone[field], atol=noise)
    assert box.simulator.data.qvel[-4] == pytest.approx(-9.81 * 0.04, abs=0.011)
    assert_allclose(box.simulator.model.jnt_range[box.arm.joints[:7]], box.robot.joint_range.T)


def test_a_thread_that_waits_for_the_lock_comes_before_the_loop_that_lets_go():
    lock, order = FairLock(), []

    def wait():
        with lock, lock:
            order.append("waiter")

    lock.acquire()
    (waiter := threading.Thread(target=wait)).start()
    while not lock._queue.locked():
        time.sleep(0.001)
    lock.release()
    with lock:
        order.append("loop")
    waiter.join()
    assert order == ["waiter", "loop"]
