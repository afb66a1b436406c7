"""What the Panda's tasks share: the physics, its randomisation, and the loop that drives it."""

from collections.abc import Sequence

import mujoco
import numpy as np

from panda_core.learning.simulations import Simulations
from panda_core.learning.task import Task
from panda_core.meshes.dressing import add_visual_meshes
from panda_core.model import load_spec
from panda_core.robot import READY
from panda_envs.actuation import Actuation
from panda_envs.settings import STEP_TIME, EnvSettings
from sim_com_node.stepping import dragged_fingers, step_batch

SUCCESS_DISTANCE = 0.02
OFFSET_SCALE = 10  # Offsets are observed in decimetres, so that all inputs have a like size.
_START_SPREAD = 0.1  # Radians around the ready pose.
_AS_MODELLED = 1.0, 1.0


def arm_observation(q: np.ndarray, dq: np.ndarray, *offsets: np.ndarray) -> np.ndarray:
    parts = q - READY, dq, *(OFFSET_SCALE * offset for offset in offsets)
    return np.concatenate(parts, axis=1, dtype=np.float32)


class ArmTask(Task):
    step_time = STEP_TIME
    camera = "overview"

    def __init__(self, scene: str, count: int, threads: int, settings: EnvSettings) -> None:
        self._scene, self._settings = scene, settings
        model = load_spec(scene).compile()
        self.simulations = Simulations(model, count, threads)
        self.actuation = Actuation(settings, count, threads)
        self.goal, self.tcp = np.zeros((count, 3)), np.zeros((count, 3))
        self._substeps = round(settings.control_period / model.opt.timestep)
        self._fingers = dragged_fingers(model)
        self._periods = round(STEP_TIME / settings.control_period)
        self._delay = np.zeros(count, int)
        # The last commands, in a ring, of which each arm gets its own delay's.
        longest = round(settings.delay_range[1] / settings.control_period)
        self._in_flight, self._clock = np.zeros((longest + 1, count, model.nu)), 0

    @property
    def q(self) -> np.ndarray:
        return self.simulations.qpos[:, :7]

    @property
    def dq(self) -> np.ndarray:
        return self.simulations.qvel[:, :7]

    def model_to_draw(self) -> mujoco.MjModel:
        spec = load_spec(self._scene)
        add_visual_meshes(spec)
        return spec.compile()

    def goal_to_draw(self, index: int) -> np.ndarray:
        return self.goal[index]

    def reset(self, ids: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
        simulations, settings = self.simulations, self._settings
        model = simulations.model
        # Every draw is made whatever the options, so that a seed always gives the same task.
        draws = np.array([random.random(9 + model.nbody) for random in randoms])
        start, friction, delay, masses = np.split(draws, [7, 8, 9], axis=1)
        if settings.friction_range != _AS_MODELLED:
            factors = np.interp(friction[:, 0], (0, 1), settings.friction_range)
            simulations.scale(ids, factors, "geom_friction", "dof_damping")
        if settings.mass_range != _AS_MODELLED:
            factors = np.interp(masses, (0, 1), settings.mass_range)
            simulations.scale(ids, factors, "body_mass", "body_inertia")
            simulations.set_const(ids)
        seconds = np.interp(delay[:, 0], (0, 1), settings.delay_range)
        self._delay[ids] = np.rint(seconds / settings.control_period)

        simulations.reset(ids, model.key("ready").id, int(mujoco.mjtStage.mjSTAGE_NONE))
        self.q[ids] += _START_SPREAD * (2 * start - 1)
        self._in_flight[:, ids] = 0
        self._in_flight[:, ids, :7] = self.actuation.reset(ids, self.q)
        self.tcp[ids] = self.actuation.arms.tcp()[0][ids]

    def drive(self, actions: np.ndarray, grip: np.ndarray | float) -> None:
        """One step, with `grip` as the tendon's force."""
        simulations, ring, period = self.simulations, self._in_flight, self._settings.control_period
        q, dq, ctrl, everyone = self.q, self.dq, simulations.ctrl, np.arange(simulations.nsim)
        self.actuation.aim(actions, q)
        # Steady torques that have filled the ring need no more attention.
        rounds = min(len(ring), self._periods) if self.actuation.is_steady else self._periods
        for left in reversed(range(rounds)):
            self._clock += 1
            newest = ring[self._clock % len(ring)]
            newest[:, :7], newest[:, 7] = self.actuation.torques(q, dq, period), grip
            ctrl[:] = ring[(self._clock - self._delay) % len(ring), everyone]
            periods = 1 if left else 1 + self._periods - rounds
            step_batch(simulations, self._fingers, periods * self._substeps)
        self.tcp[:] = self.actuation.arms.update(q).tcp()[0]
