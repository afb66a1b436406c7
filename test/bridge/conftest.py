"""The bridge, its guard and the mock in one thread, on the mock's clock and with no ROS."""

import dataclasses
import threading
from collections import deque

import numpy as np
import pytest
import yaml

from panda_bridge.bridge import Bridge
from panda_bridge.driver.interface import REJECTED
from panda_bridge.driver.profiles import EFFORT_CONTROLLER, load_profile
from panda_bridge.guard.guard import Guard
from panda_bridge.loop import Loop
from panda_bridge.settings import BridgeSettings
from panda_bridge.virtual.mock.robot import MockRobot
from panda_bridge.virtual.mock.settings import MockSettings
from panda_control import ExecutionError, Panda, wire
from panda_control.client.backends.backend import Backend, Joints
from panda_control.client.backends.private_world import PrivateWorld
from panda_control.commands import Move, Tolerances
from panda_control.controller.controller import Controller
from panda_control.controller.dispatcher import Dispatcher
from panda_control.hardware.gains import HOLDING_CONTROLLER
from panda_control.hardware.requests import Reply, Request
from panda_control.outcomes import Ticket
from panda_control.safety.torque_stop import Phase
from panda_control.settings import ContactSettings, ControllerSettings
from panda_control.trajectory import at_rest
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError
from panda_core.paths import CONFIG_DIR
from panda_core.scene import Scene
from panda_core.spatial import pose_from
from sim_com_node.world import SimulatedWorld

PROFILE = load_profile("mock")


class DirectDriver:
    """One process's connection to the mock. What it asks for goes into the rehearsal's lists."""

    def __init__(self, rehearsal):
        self._rehearsal, self._robot = rehearsal, rehearsal.robot
        self.mode = None

    def is_there(self):
        return True

    def knows(self, endpoint):
        return endpoint not in self._rehearsal.not_installed

    def serves(self, endpoint):
        return True

    def take_mode(self):
        mode, self.mode = self.mode, None
        return mode if self.knows(PROFILE.robot_mode) else None

    def send(self, torques):
        if self._robot.active == EFFORT_CONTROLLER:
            self._robot.command = torques.copy()

    def switch(self, activate, deactivate, strict):
        if self._robot.has_error:
            self._rehearsal.started_in_a_fault += activate
        return self._robot.switch(activate, deactivate, strict)

    def list_controllers(self):
        return Request(self._robot.list_controllers())

    def call(self, endpoint, **fields):
        if endpoint == PROFILE.homing:
            return self._robot.gripper.home()
        if endpoint == PROFILE.hand_move:
            return self._robot.gripper.move(fields["command"]["position"])
        if endpoint == PROFILE.set_load:
            self._robot.believe_load(fields["mass"], fields["center_of_mass"])
            return Request(Reply(True))
        if endpoint == PROFILE.set_thresholds:
            kinds = "torque", "force"
            self._robot.set_thresholds(*(fields[f"upper_{k}_thresholds_nominal"] for k in kinds))
            return Request(Reply(True))
        return Request(self._robot.recover())

    def takes_trajectories(self):
        return True

    def pack(self, *goal):
        return goal

    def follow(self, goal):
        robot, (trajectory, tolerances, origin) = self._robot, goal
        try:
            execution = robot.follow(trajectory, origin or robot.time, tolerances)
        except CommandError:
            return Ticket(REJECTED)
        self._rehearsal.executions.append(execution)
        return execution

    def cancel_trajectories(self):
        if self._robot.execution:
            self._robot.stop()

    def takes_grips(self):
        return True

    def grip(self, position, force):
        self._rehearsal.grips.append((position, force))
        return (self._robot.action_gripper or self._robot.gripper).grip(position, force)


class Sender:
    """It lists the commands that it was asked to cancel, and carries out none."""

    def __init__(self):
        self.is_connected, self.cancelled = False, []

    def send(self, command):
        ticket = Ticket(halt=lambda: self.cancelled.append(ticket))
        return ticket


class ControllerLink:
    """A real controller as the bridge's sender, with the same text between them as on ROS."""

    is_connected = True

    def __init__(self, scene, settings):
        gentle = yaml.safe_load((CONFIG_DIR / "controller_on_hardware.yaml").read_text())
        (values,) = (node["ros__parameters"] for node in gentle.values())
        self.controller = Controller(ControllerSettings(**values), scene, settings.arm)
        self._dispatcher = Dispatcher(lambda: self.controller)

    def send(self, command):
        ticket = self._dispatcher.receive(wire.read_command(wire.write_command(command)))
        self._dispatcher.take_news()
        return ticket


class Log:
    def __init__(self):
        self.stops, self.failures, self.hand_failures = [], [], []
        self.stopped, self.failed = self.stops.append, self.failures.append
        self.hand_failed = self.hand_failures.append

    def ready(self):
        pass


class MockWorld(PrivateWorld):
    """Unlike a real arm's, it tells a test where things truly are."""

    def __init__(self, rehearsal):
        self._truth = SimulatedWorld(rehearsal.robot.simulator)
        super().__init__(rehearsal.loop.filter.scene, rehearsal.loop.filter.arm.name)

    def pose(self, name):
        return pose_from(*self._truth.state_of(name)[:2])


class BridgeBackend(Backend):
    """The client's commands, as they arrive at the bridge's dispatcher."""

    must_be_closed, is_real, of_arm = False, True, None

    def __init__(self, rehearsal):
        self._rehearsal, self._lock, self.world = rehearsal, rehearsal.lock, MockWorld(rehearsal)

    def joints(self):
        robot = self._rehearsal.robot
        q, dq, _ = robot.reported
        return Joints(np.r_[q, self._rehearsal.fingers], dq, robot.time)

    def sample(self, is_fresh=True):
        return self._rehearsal.sample()

    def listen(self, take):
        take(self.sample())
        self._rehearsal.listeners.append(take)
        return lambda is_complete: self._rehearsal.listeners.remove(take)

    def run(self, law, ticket):
        self._rehearsal.law = law, ticket

    def send(self, command):
        with self._lock:
            ticket = self._rehearsal.dispatcher.receive(command)
            self._rehearsal.bridge.forwarder.poll()  # As the node does at the sender's answer.
            self._rehearsal.dispatcher.take_news()
        return ticket

    def wait_until(self, condition, seconds):
        for _ in range(round(min(seconds, 60) * 1000)):
            if condition():
                return True
            self.look()
            self._rehearsal.run(0.001)
        return bool(condition())

    def wrench(self):
        return self._rehearsal.loop.sensor.wrench()

    def tare(self):
        self._rehearsal.loop.sensor.tare()

    def contact_settings(self):
        return self._rehearsal.settings

    def configure(self, values):
        rehearsal = self._rehearsal
        if shared := {name: values[name] for name in values.keys() & ContactSettings.rules()}:
            settings = dataclasses.replace(rehearsal.settings, **shared)
            with self._lock:
                request = rehearsal.bridge.configure(settings)
            assert rehearsal.answer(request) == ""
            rehearsal.settings = settings
        if rehearsal.controller:
            with self._lock:
                rehearsal.controller.change(**values)

    def enable_torque(self, enabled):
        bridge = self._rehearsal.bridge
        with self._lock:
            request = bridge.enable() if enabled else bridge.disable()
        if refusal := self._rehearsal.answer(request):
            raise ExecutionError(refusal)
        self._rehearsal.run(0.002)  # The controller hears of it.

    def recover(self):
        assert self._rehearsal.recover() == ""

    def close(self):
        pass


class Rehearsal:
    """`running` has the parts that get their turn: take one out to hold it up or to end it.

    The sender adds `push` to the torque that holds the arm and turns its joints at `speeds`.
    `with_controller`, a real controller takes that sender's place. The answers of a client's law
    reach it `law_delay` seconds late. Setting `law` to None is as if that client were killed.
    """

    def __init__(
        self, mock=None, not_installed=(), prepare=None, with_controller=False, **settings
    ):
        mock = {"model": "panda.xml", "switch_delay": 0.04} | (mock or {})
        self.robot = MockRobot(MockSettings(**mock))
        self.robot.gripper.epsilon = 0.08
        self.settings = BridgeSettings(**settings)
        self._profile = load_profile(mock.get("driver", "mock"))
        scene = Scene.chosen_by(self.settings)
        self.not_installed = [getattr(PROFILE, name) for name in not_installed]
        self.started_in_a_fault, self.executions, self.grips, self.path = [], [], [], []
        self.speeds, self.push, self.grip = np.zeros(7), np.zeros(7), 0.0
        self.running, self.sends_modes = {"guard"}, True
        self._arm, self._steps = (
            Dynamics(scene, self.settings.payload_mass, arm=self.settings.arm),
            0,
        )
        self._guards_driver = DirectDriver(self)
        self.guard = Guard(self.settings, self._profile, self._guards_driver, self._clock)
        self.guard.torque_stop.set_arm(Dynamics(scene, arm=self.settings.arm))
        self.lock, self.watch = threading.RLock(), lambda: None
        self.listeners, self.law, self.law_delay, self._answers = [], None, 0, deque()
        self._link = with_controller and ControllerLink(scene, self.settings)
        self.controller = self._link.controller if self._link else None
        if prepare:
            prepare(self)
        self.start_bridge()

    @property
    def q(self):
        return self.robot.true_state()[0, :7]

    @property
    def speed(self):
        return np.abs(self.robot.true_state()[1, :7]).max()

    @property
    def phase(self):
        return self.loop.filter.phase

    @property
    def fingers(self):
        """The gripper's joints, as the bridge publishes them."""
        return [self.robot.hand.gap / 2] * 2 if self.robot.has_hand else self._posture

    def hand_state(self):
        """The names and positions that the gripper's driver publishes."""
        if other := self.robot.action_gripper:
            return [f"maker_{other.joint.name}"], [other.position]
        return ["panda_finger_joint1"], [self.robot.hand.gap / 2]

    def start_bridge(self, wait=True):
        self.driver, self.sender, self.log = DirectDriver(self), self._link or Sender(), Log()
        self.loop = Loop(self.settings, self._profile, self.driver, self._beat, self._clock)
        self.bridge = Bridge(self.loop, self.sender, self.settings, self._profile, self.log)
        self.dispatcher = Dispatcher(lambda: self.bridge)
        self._posture = self.bridge.arm.gripper.opened if self.bridge.arm.gripper else []
        self.running.add("bridge")
        if wait:
            self.until(lambda: self.log.failures or not self.bridge.obstacle())

    def client(self, **options):
        return Panda.with_backend(BridgeBackend(self), **options)

    def sample(self):
        robot = self.robot
        joints = np.c_[robot.reported, np.zeros((3, len(self.fingers)))]
        joints[0, 7:] = self.fingers
        return self.loop.sensor.sample(robot.time, joints)

    def run(self, seconds):
        for _ in range(round(seconds * 1000)):
            self._step()

    def until(self, condition, seconds=8):
        for _ in range(round(seconds * 1000)):
            if condition():
                return
            self._step()
        pytest.fail(f"it did not happen in {seconds} s; the bridge says '{self.bridge.error()}'")

    def answer(self, request):
        """Why it failed, or nothing."""
        self.until(lambda: request.answer is not None, 40)
        return request.answer

    def enable(self):
        self.running.add("sender")
        return self.answer(self.bridge.enable())

    def recover(self):
        return self.answer(self.bridge.recover())

    def set_moving(self, joint=0, speed=0.3):
        """Under torque."""
        assert self.enable() == ""
        self.speeds[joint] = speed
        self.until(lambda: self.speed > 0.2)

    def check(self, *targets, seconds=1.0, tolerances=None):
        """A trajectory that comes to rest at each of the offsets from where the arm is."""
        points = np.array([at_rest(self.q + target) for target in targets])
        times = seconds * np.arange(1.0, len(points) + 1)
        return self.bridge.check(Move(times, points, None, tolerances or Tolerances()))

    def move(self, *targets, **options):
        return self.bridge.forwarder.begin(self.check(*targets, **options))

    def outcome(self, motion):
        self.until(lambda: motion.outcome)
        return motion.outcome

    def assert_held_at_rest(self):
        self.until(lambda: self.robot.active == HOLDING_CONTROLLER and self.speed < 0.005, 2)
        self.assert_stays()
        assert self.robot.active == HOLDING_CONTROLLER and not self.robot.has_error

    def assert_stays(self, seconds=0.3):
        before = self.q
        self.run(seconds)
        np.testing.assert_allclose(self.q, before, atol=2e-3)

    def _clock(self):
        return self.robot.time

    def _beat(self):
        if "guard" in self.running:
            self.guard.on_heartbeat(self.phase is not Phase.HOLDING)

    def _step(self):
        with self.lock:
            self._step_all()
            self.watch()

    def _step_all(self):
        robot = self.robot
        robot.step()
        self._steps += 1
        self.path.append(robot.true_state())
        if self.sends_modes and not robot.is_silent and self._steps % 33 == 0:  # As multipanda.
            self.driver.mode = self._guards_driver.mode = robot.mode
        if "bridge" in self.running:
            self._step_bridge()
        if "guard" in self.running:
            self._step_guard()

    def _step_bridge(self):
        robot = self.robot
        if not robot.is_silent:
            self.loop.on_state(robot.time, robot.reported)
            for take in self.listeners:
                take(self.sample())
            if controller := self.controller:
                controller.enabled = self.phase is Phase.ENABLED
                sample = self.sample()
                self._pass_on(controller.update(robot.time, *sample[4:7]), robot.time)
                self._step_law(sample)
            elif "sender" in self.running:
                q, dq, _ = robot.reported
                wanted = (8 * (self.speeds - dq)).clip(-5, 5)
                grip = [self.grip] if robot.arm.gripper else []
                drag = self._arm.friction(self.speeds) + self._arm.damping * self.speeds
                torque = self._arm.update(q).inverse(wanted) + drag + self.push
                self.loop.on_command([*torque, *grip])
        if self._steps % 5 == 0:
            self.loop.on_tick()
        if self._steps % 20 == 0:
            if (posture := self.bridge.hand.on_state(*self.hand_state())) is not None:
                self._posture = posture
            self.bridge.poll()

    def _step_law(self, sample):
        if self.law and not self.law[1].outcome:
            law = self.law[0]
            self._answers.append((law.key, sample.time, law.answer(sample)))
        while self._answers and self._answers[0][1] < sample.time - self.law_delay + 1e-6:
            torques = self.controller.answer(*self._answers.popleft())
            self._pass_on(torques, self.controller.answered_time)

    def _pass_on(self, torques, answered):
        if torques is not None:
            self.loop.on_command(torques, answered, includes_gravity=True)

    def _step_guard(self):
        guard = self.guard
        if not guard.is_stopping and guard.is_due:
            guard.trip()
        elif guard.tripped and not self.robot.is_silent:
            guard.on_state(self.robot.time, self.robot.reported)
        if self._steps % 5 == 0:
            guard.on_tick()
            if "bridge" in self.running:
                self.loop.on_guard(guard.is_ready)


@pytest.fixture
def rehearse():
    """Makes rehearsals. In none may a controller be started while the driver has an error."""
    made = []

    def make(**options):
        made.append(Rehearsal(**options))
        return made[-1]

    yield make
    assert [each.started_in_a_fault for each in made] == [[]] * len(made)


@pytest.fixture
def arm(rehearse):
    return rehearse()
