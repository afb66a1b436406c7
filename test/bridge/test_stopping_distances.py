"""The filter and the mock in one loop, with delays: does a stop really end in time?"""

from collections import deque

import numpy as np
import pytest
import yaml

from panda_bridge.driver.profiles import EFFORT_CONTROLLER
from panda_bridge.settings import BridgeSettings
from panda_bridge.virtual.mock.robot import MockRobot
from panda_bridge.virtual.mock.settings import MockSettings
from panda_control import pose_at
from panda_control.commands import Target
from panda_control.controller.controller import Controller
from panda_control.safety.filter import SafetyFilter
from panda_control.safety.torque_stop import Phase
from panda_control.settings import ControllerSettings
from panda_core.dynamics import Dynamics
from panda_core.joints import JointParameters
from panda_core.paths import CONFIG_DIR
from panda_core.robot import PANDA, READY
from panda_core.spatial import rotation_vector


class DelayedLoop:
    def __init__(self, start=READY, delay=4, mock=None, **settings):
        self.robot = MockRobot(mock or MockSettings(model="panda.xml"))
        self.robot.simulator.data.qpos[:7] = start
        self.robot.simulator.refresh()
        self.filter = SafetyFilter(BridgeSettings(**settings))
        self.arm = Dynamics(payload_mass=settings.get("payload_mass", 0))
        self._in_flight = deque([np.zeros(7)] * (delay + 1), maxlen=delay + 1)
        self.q = []

    def gravity(self):
        return self.arm.update(self.robot.reported[0]).gravity()

    def enable(self):
        self.robot.activate(EFFORT_CONTROLLER)
        self.run(lambda: np.append(self.gravity(), 0), 0.003)
        self.filter.prepare(self.robot.time)
        self.filter.enable(self.robot.time)

    def run(self, sender, seconds):
        robot = self.robot
        for _ in range(round(seconds * 1000)):
            robot.step()
            self.q.append(robot.true_state()[0, :7])
            output = self.filter.on_state(robot.time, robot.time, robot.reported)
            self.filter.on_command(robot.time, sender())
            self._in_flight.append(np.zeros(7) if output is None else output)
            robot.command = self._in_flight[0]
            if self.filter.phase is Phase.RELEASING:
                return


@pytest.mark.parametrize("seed", range(20))
def test_any_constant_push_ends_at_rest_within_the_limits_and_the_box(seed):
    random, arm = np.random.default_rng(seed), Dynamics()
    start = READY + random.uniform(-1, 1, 7) * (2.5, 0.6, 0.6, 0.5, 2.5, 1.2, 1.9)
    floor = arm.update(start).tcp()[0][2] - random.uniform(0.03, 0.3)
    push = PANDA.torque * random.choice([-1, 0, 1], 7) * random.choice([0.01, 0.1, 1])
    push[seed % 7] = PANDA.torque[seed % 7] * random.choice([-1, -0.1, -0.02, 0.02, 0.1, 1])
    loop = DelayedLoop(start, box_lower=(-1, -1, floor))
    loop.robot.simulator.model.geom_contype[:] = 0  # The filter knows no self-collision.
    loop.enable()
    loop.run(lambda: np.append(loop.gravity() + push, 0), 20)
    assert loop.filter.phase is Phase.RELEASING and not loop.robot.fault
    assert np.abs(loop.robot.true_state()[1, :7]).max() < 0.03
    q = np.array(loop.q)
    assert np.all((q > PANDA.lower) & (q < PANDA.upper))
    assert min(arm.update(each).tcp()[0][2] for each in q[::5]) > floor


@pytest.mark.parametrize("delay", [2, 12])
def test_cartesian_impedance_settles_with_the_hardware_gains(delay):
    (section,) = yaml.safe_load((CONFIG_DIR / "controller_on_hardware.yaml").read_text()).values()
    loop = DelayedLoop(delay=delay)
    controller = Controller(ControllerSettings(**section["ros__parameters"]), loop.filter.scene)

    def sender():
        joints = np.pad(loop.robot.reported, ((0, 0), (0, 2)))
        return controller.update(loop.robot.time, *joints)

    loop.enable()
    controller.enabled = True
    loop.run(sender, 0.1)
    target = pose_at(0.4, 0.1, 0.4, 0.3)
    controller.start(Target(target))
    loop.run(sender, 5)
    assert loop.filter.phase is Phase.ENABLED and not sender()[7]
    # It ends where the spring no longer overcomes the joints' friction.
    arm = Dynamics().update(loop.q[-1])
    position, rotation = arm.tcp()
    pull = np.r_[
        300 * (target[:3, 3] - position), 10 * rotation_vector(target[:3, :3] @ rotation.T)
    ]
    assert (np.abs(pull @ arm.jacobian()) < 1.5 * np.array(JointParameters().dry_friction)).all()
    assert np.abs(loop.robot.true_state()[1]).max() < 0.02

    controller.enabled = False
    np.testing.assert_allclose(sender()[:7], loop.gravity())
    assert controller.law == "joint_impedance"
