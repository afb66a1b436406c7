"""What differs from one episode to the next: the physics, the looks, and the sensors' noise."""

import copy
import weakref
from collections.abc import MutableMapping, Sequence

import mujoco
import numpy as np

from panda_core.errors import ParameterError
from panda_envs.settings import EnvSettings
from panda_envs.stage import Stage
from panda_envs.task import State

_AS_MODELLED = 1.0, 1.0
_START_SPREAD = 0.1  # Radians around the start.
_SPEED_NOISE = 10  # 1/s, times the noise of a position.
_GEOM_LENGTHS = "geom_size", "geom_pos", "geom_rbound", "geom_aabb"
_plain_copies: MutableMapping[mujoco.MjModel, mujoco.MjModel] = weakref.WeakKeyDictionary()


class Variation:
    """`delay` is in control periods."""

    def __init__(self, stage: Stage, settings: EnvSettings) -> None:
        self._stage, self._settings = stage, settings
        model, count = stage.simulations.model, stage.simulations.nsim
        self.delay, self._seeds = np.zeros(count, int), np.zeros(count, int)
        self._noise = np.zeros((count, 18 + 6 * len(stage.sizes)))
        self._steps = np.zeros(count, int)
        bodies = {name: model.body(name).id for name in stage.sizes}
        self._resized = {
            name: body
            for name, body in bodies.items()
            if settings.size_range != _AS_MODELLED and model.body_mocapid[body] < 0
        }
        for name, body in self._resized.items():
            if (
                body in model.body_parentid
                or (model.geom_dataid[model.geom_bodyid == body] >= 0).any()
            ):
                raise ParameterError(f"size_range needs {name} to be one body with no mesh")

    def begin(self, ids: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
        """Draw new episodes, and put them at their starts."""
        stage, settings, simulations = self._stage, self._settings, self._stage.simulations
        # Every draw is made whatever the options, so that a seed always gives the same task.
        draws = np.array([random.random(9 + simulations.model.nbody) for random in randoms])
        start, friction, delay, masses = np.split(draws, [7, 8, 9], axis=1)
        self._seeds[ids], self._steps[ids] = draws[:, 0] * 2**53, 0
        if settings.friction_range != _AS_MODELLED:
            factors = np.interp(friction[:, 0], (0, 1), settings.friction_range)
            simulations.scale(ids, factors, "geom_friction", "dof_damping", "dof_frictionloss")
        if settings.mass_range != _AS_MODELLED or self._resized:
            factors = np.interp(masses, (0, 1), settings.mass_range)
            simulations.scale(ids, factors, "body_mass", "body_inertia")
            self._resize(ids)
            simulations.set_const(ids)
        seconds = np.interp(delay[:, 0], (0, 1), settings.delay_range)
        self.delay[ids] = np.rint(seconds / settings.period)
        stage.reset(ids)
        spread = stage.q[ids] + _START_SPREAD * (2 * start - 1)
        stage.q[ids] = spread.clip(*stage.arm.robot.joint_range)
        self.draw_noise(ids)

    def settle(self, ids: np.ndarray) -> None:
        """Keep the bottom of each resized object where that of the modelled one would be."""
        model = self._stage.simulations.model
        for name, body in self._resized.items():
            geoms = model.geom_bodyid == body
            bottom = (model.geom_pos[geoms, 2] - model.geom_aabb[geoms, 5]).min()
            self._stage.lift(ids, name, (1 - self._stage.sizes[name][ids]) * bottom)

    def draw_noise(self, ids: np.ndarray) -> None:
        for index in ids.tolist() if self._settings.sensor_noise else ():
            self._steps[index] += 1
            random = self._random(index, "noise", self._steps[index])
            self._noise[index] = random.normal(0, self._settings.sensor_noise, len(self._noise.T))

    def sensed(self, state: State) -> State:
        if not self._settings.sensor_noise:
            return state
        q, dq, tcp, width, rest = np.split(self._noise, [7, 14, 17, 18], axis=1)
        objects = {
            name: thing._replace(
                position=thing.position + rest[:, 6 * at :][:, :3],
                velocity=thing.velocity + _SPEED_NOISE * rest[:, 6 * at :][:, 3:6],
            )
            for at, (name, thing) in enumerate(state.objects.items())
        }
        arm = {"q": state.q + q, "dq": state.dq + _SPEED_NOISE * dq, "tcp": state.tcp + tcp}
        return state._replace(**arm, width=state.width + width[:, 0], objects=objects)

    def dress(self, index: int, model: mujoco.MjModel) -> None:
        """Make `model`, which is only drawn, look like one environment."""
        if not (self._resized or self._settings.color_noise or self._settings.light_noise):
            return
        if not (plain := _plain_copies.get(model)):
            plain = _plain_copies[model] = copy.copy(model)
        for name, body in self._resized.items():
            geoms, size = model.geom_bodyid == body, self._stage.sizes[name][index]
            for field in "geom_size", "geom_pos":
                getattr(model, field)[geoms] = size * getattr(plain, field)[geoms]
        if spread := self._settings.color_noise:
            random = self._random(index, "colour")
            # A body keeps its pattern, since all of its geoms shift alike.
            shifts = random.uniform(-spread, spread, (model.nbody + model.nmat, 3))
            own = plain.geom_rgba[:, :3] + shifts[model.geom_bodyid]
            is_own = (plain.geom_matid < 0) | (plain.geom_rgba[:, :3] != 0.5).any(axis=1)
            model.geom_rgba[is_own, :3] = own[is_own].clip(0, 1)
            model.mat_rgba[:, :3] = np.clip(plain.mat_rgba[:, :3] + shifts[model.nbody :], 0, 1)
        if spread := self._settings.light_noise:
            shifts = self._random(index, "light").uniform(-spread, spread, (model.nlight + 1, 4))
            model.light_diffuse[:] = plain.light_diffuse * (1 + shifts[1:, :1])
            turned = plain.light_dir + shifts[1:, 1:] / 2
            model.light_dir[:] = turned / np.linalg.norm(turned, axis=1, keepdims=True)
            model.vis.headlight.diffuse = plain.vis.headlight.diffuse * (1 + shifts[0, 0])

    def _random(self, index: int, purpose: str, number: int = 0) -> np.random.Generator:
        return np.random.default_rng([self._seeds[index], number, *purpose.encode()])

    def _resize(self, ids: np.ndarray) -> None:
        simulations, model = self._stage.simulations, self._stage.simulations.model
        if not self._resized:
            return
        factors, (least, most) = np.ones((len(ids), model.nbody)), self._settings.size_range
        for name, body in self._resized.items():
            sizes = [
                self._random(index, "size", body).uniform(least, most) for index in ids.tolist()
            ]
            factors[:, body] = self._stage.sizes[name][ids] = sizes
        simulations.scale(ids, factors[:, model.geom_bodyid], *_GEOM_LENGTHS)
        simulations.scale(ids, factors, "body_ipos")
        simulations.expand("body_inertia")[ids] *= factors[..., None] ** 2
        boxes = np.ones((len(ids), model.nbvh))
        for body in self._resized.values():
            boxes[:, model.body_bvhadr[body] :][:, : model.body_bvhnum[body]] = factors[:, [body]]
        simulations.scale(ids, boxes, "bvh_aabb")
