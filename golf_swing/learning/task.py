"""GolfSwing: one swing at one ball, without falling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from golf_swing.learning.coach import FASTEST, Coach
from golf_swing.model.postures import PHASES
from golf_swing.model.scene import free_coordinates, scene_xml
from golf_swing.model.skeleton import Skeleton
from golf_swing.model.strike import Face, Pass, strike, sweep
from golf_swing.model.subject import CLUBS, HEIGHTS, MASSES, Subject
from panda_core.learning.simulations import Simulations
from panda_core.learning.task import Task
from panda_core.parameters import Parameters, parameter

EPISODE_TIME = 2.4
_TIMESTEP, _SWEEP_STEPS = 0.002, 2
_GOOD_SPEED = 30.0  # M/s.
_NEAR_MISS, _SWEET_SPOT = 0.15, 0.04  # Metres from the face's centre.
_FALLEN_HEIGHT, _FALLEN_LEAN = 0.75, 0.3  # Share of the pelvis's height; metres off the feet.


@dataclass(frozen=True)
class GolfSettings(Parameters):
    action: str = parameter("torque", "What an action is.", choices=("torque", "posture"))
    height: float = parameter(1.80, "In metres.", limits=HEIGHTS)
    mass: float = parameter(78.0, "In kg.", limits=MASSES)
    left_handed: bool = parameter(False, "Which way the golfer swings.")
    club: str = parameter("driver", "What the golfer swings.", choices=tuple(CLUBS))
    speed_weight: float = parameter(2.0, "Of the head's speed at the ball.", limits=(0, 100))
    accuracy_weight: float = parameter(2.0, "Of a centred, straight strike.", limits=(0, 100))
    balance_weight: float = parameter(1.0, "Of staying over the feet.", limits=(0, 100))
    head_starts: float = parameter(
        0.0, "The share of episodes that begin in the backswing.", limits=(0, 1)
    )


class GolfSwing(Task):
    """The face's first pass of the ball is the swing. An episode lasts `EPISODE_TIME`."""

    camera = "face_on"
    calm_dofs = slice(-3)  # A ball that rolls spins at thousands of rad/s.

    def __init__(self, count: int, threads: int, **options: Any) -> None:
        self._settings = settings = GolfSettings(**options)
        self._club = CLUBS[settings.club]
        subject = Subject(settings.height, settings.mass, settings.left_handed, self._club)
        self._xml, self._forward = scene_xml(subject, sweeps=True), subject.forward
        model = mujoco.MjModel.from_xml_string(self._xml)
        model.opt.timestep, model.opt.tolerance, model.opt.iterations = _TIMESTEP, 1e-5, 8
        self._strength = model.actuator_ctrlrange[:, 1].copy()
        skeleton = Skeleton(subject)
        self._coach = coach = Coach(skeleton, count)
        self._backswing = [free_coordinates(skeleton, q) for q in coach.postures[PHASES <= 0]]
        self._is_coached = settings.action == "posture"
        if self._is_coached:
            coach.equip(model)
        self.step_time = 0.04 if self._is_coached else 0.02
        self.action_size = coach.size if self._is_coached else model.nu
        outputs = "site_xpos", "site_xmat", "subtree_com"
        super().__init__(Simulations(model, count, threads, outputs))
        self.lowest_reward = -2 * settings.balance_weight  # That of a fall.
        self._address = model.key("address").qpos.copy()
        self._face_site, self._pelvis = model.site("face").id, model.body("pelvis").id
        self._face = Face(np.zeros((count, 3)), np.zeros((count, 3, 3)))
        self._center = np.zeros((count, 2))
        self.simulations.reset(None, 0)
        self._swung, self._hit = np.zeros((2, count), bool)
        self._head_speed, self._ball_speed = np.zeros((2, count))
        self.look(np.arange(count))
        self._balanced = self._center[0].copy()
        self.observation_size = self.observe().shape[1]

    def model_to_draw(self) -> mujoco.MjModel:
        spec = mujoco.MjSpec.from_string(self._xml)
        for body in spec.bodies:
            if body.mocap:
                body.geoms[0].group = 3
        return spec.compile()

    def reset(self, ids: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
        simulations, coach = self.simulations, self._coach
        simulations.reset(ids, 0, int(mujoco.mjtStage.mjSTAGE_NONE))
        self._swung[ids] = self._hit[ids] = False
        for values in self._head_speed, self._ball_speed, coach.phase, coach.pace, coach.lean:
            values[ids] = 0
        for index, random in zip(ids, randoms, strict=True):
            simulations.qvel[index, 6:-6] = 0.02 * random.standard_normal(len(self._strength))
            if random.random() < self._settings.head_starts:
                start = random.integers(len(self._backswing))
                simulations.qpos[index, :-7], coach.phase[index] = (
                    self._backswing[start],
                    PHASES[start],
                )
                simulations.time[index] = -PHASES[start] * 0.5
        self.look(ids)

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        simulations, weights = self.simulations, self._settings
        seconds, reward = _SWEEP_STEPS * _TIMESTEP, np.zeros(len(actions))
        for _ in range(round(self.step_time / seconds)):
            coached = self._is_coached
            simulations.ctrl[:] = (
                self._coach.controls(actions, seconds) if coached else actions * self._strength
            )
            before = Face(*(part.copy() for part in self._face))
            simulations.step(nstep=_SWEEP_STEPS)
            self._take_poses(slice(None))
            passage = sweep(before, self._face, simulations.qpos[:, -7:-4], seconds)
            for index in np.flatnonzero(passage.passed & ~self._swung).tolist():
                reward[index] += self._swing(index, passage)

        lean, fallen = self._stance()
        steadiness = np.exp(-((lean / 0.1) ** 2)) * self.step_time / EPISODE_TIME
        reward += weights.balance_weight * (steadiness - 2 * fallen)
        return reward, fallen | (simulations.time > EPISODE_TIME - 1e-6)

    def facts(self) -> dict[str, np.ndarray]:
        info = {"head_speed": self._head_speed, "ball_speed": self._ball_speed, "hit": self._hit}
        info, fallen = {key: values.copy() for key, values in info.items()}, self._stance()[1]
        return info | {"fallen": fallen, "is_success": self._hit & ~fallen}

    def _stance(self) -> tuple[np.ndarray, np.ndarray]:
        """How far each leans, and whether that is a fall."""
        lean = np.linalg.norm(self._center - self._balanced, axis=1)
        is_low = self.simulations.qpos[:, 2] < _FALLEN_HEIGHT * self._address[2]
        return lean, (lean > _FALLEN_LEAN) | is_low

    def observe(self) -> np.ndarray:
        simulations, coach = self.simulations, self._coach
        clock = simulations.time / EPISODE_TIME
        parts = (
            np.c_[clock, self._swung, coach.phase, coach.pace / FASTEST],
            simulations.qpos[:, :-7] - self._address[:-7],
            0.1 * simulations.qvel[:, :-6],
            self._face.center - self._address[-7:-4],
            10 * (self._center - self._balanced),
        )
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def look(self, ids: np.ndarray) -> None:
        self.simulations.forward(ids, int(mujoco.mjtStage.mjSTAGE_POS))
        self._take_poses(ids)

    def _take_poses(self, ids: np.ndarray | slice) -> None:
        simulations = self.simulations
        self._face.center[ids] = simulations.site_xpos[ids, self._face_site]
        self._face.axes[ids] = simulations.site_xmat[ids, self._face_site].reshape(-1, 3, 3)
        self._center[ids] = simulations.subtree_com[ids, self._pelvis, :2]

    def _swing(self, index: int, passage: Pass) -> float:
        """Strike the ball if the face meets it, and return the swing's reward."""
        simulations, weights = self.simulations, self._settings
        velocity, normal = passage.velocity[index], passage.normal[index]
        self._swung[index], self._head_speed[index] = True, np.linalg.norm(velocity)
        pace = max(self._forward * velocity[1], 0) / _GOOD_SPEED
        reward = weights.speed_weight * pace * np.exp(-passage.off_center[index] / _NEAR_MISS)
        if passage.hit[index]:
            data = simulations.get_data(index)
            strike(simulations.model, data, normal, velocity, self._club.restitution)
            simulations.qvel[index] = data.qvel
            self._hit[index], self._ball_speed[index] = True, np.linalg.norm(data.qvel[-6:-3])
            straight = max(self._forward * normal[1] / np.hypot(*normal[:2]), 0) ** 8
            centered = np.exp(-((passage.off_center[index] / _SWEET_SPOT) ** 2))
            reward += weights.accuracy_weight * pace * (centered + straight) / 2
        return float(reward)
