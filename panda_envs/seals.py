"""The seal of a suction cup in each of many simulations."""

import copy

import mujoco
import numpy as np

from panda_core.arms import Arm
from panda_core.cup import SWITCH
from panda_core.learning.simulations import Simulations
from sim_com_node.suction import MODEL_FIELDS, Memory, Seal


class Seals:
    """One `Seal` judges each simulation in turn, on a copy. Those with no vacuum cost nothing."""

    def __init__(self, simulations: Simulations, arm: Arm) -> None:
        self._simulations, self._plunger, self._dof = simulations, arm.qpos[7], arm.dofs[7]
        self._model = copy.copy(simulations.model)
        self._data = mujoco.MjData(self._model)
        self._seal = Seal(self._model, self._data, arm)
        self._memories: dict[int, Memory] = {}  # Of those whose vacuum was on at the last check.
        simulations.varied.update(MODEL_FIELDS)

    def reset(self, ids: np.ndarray) -> None:
        simulations = self._simulations
        for name in MODEL_FIELDS:
            simulations.expand(name)[ids] = getattr(simulations.model, name)
        for index in ids.tolist():
            self._memories.pop(index, None)

    def check(self, seconds: float) -> None:
        """To be called each time that the simulations have advanced by `seconds`."""
        simulations, model, data, seal = self._simulations, self._model, self._data, self._seal
        with_vacuum = set(np.flatnonzero(simulations.qpos[:, self._plunger] <= SWITCH).tolist())
        for index in with_vacuum | self._memories.keys():
            seal.memory = before = self._memories.pop(index, Memory())
            simulations.get_model(index, model)
            simulations.get_data(index, data)
            (mujoco.mj_kinematics if before.held is None else mujoco.mj_forward)(model, data)
            seal.check(seconds)
            if index in with_vacuum:
                self._memories[index] = seal.memory
            if seal.memory.held != before.held:
                for name in MODEL_FIELDS:
                    simulations.expand(name)[index] = getattr(model, name)
                simulations.eq_active[index] = data.eq_active
                simulations.qpos[index, self._plunger] = data.qpos[self._plunger]
                simulations.qvel[index, self._dof] = data.qvel[self._dof]
