"""`Simulator.step` beside a bare `mj_step` on the same scene, both holding the ready pose."""

from collections.abc import Callable, Iterator

import mujoco
import numpy as np

from benchmarks.figures import Figure, median_seconds
from panda_core.dynamics import Gravity
from panda_core.model import reset_to_start
from panda_core.paths import SCENE_MJCF
from sim_com_node import Simulator, SimulatorSettings

STEPS = 1000


def run() -> Iterator[Figure]:
    model = mujoco.MjModel.from_xml_path(str(SCENE_MJCF))
    data = mujoco.MjData(model)
    simulator = Simulator(SimulatorSettings(command_timeout=10))
    holding = np.r_[Gravity(model)(simulator.state.qpos)[:7], 0]

    def restart_bare() -> None:
        reset_to_start(model, data)
        data.ctrl = holding

    def bare_singly() -> None:
        for _ in range(STEPS):
            mujoco.mj_step(model, data)

    def ours_singly() -> None:
        for _ in range(STEPS):
            simulator.step()

    def ours_commanded() -> None:
        for _ in range(STEPS):
            simulator.command(holding)
            simulator.step()

    def restart_ours() -> None:
        simulator.reset()
        simulator.command(holding)

    def compare(name: str, ours: Callable, bare: Callable, at_most: float) -> Figure:
        _, our_time, _, bare_time = median_seconds(
            restart_ours, ours, restart_bare, bare, rounds=99
        )
        detail = f"{our_time / STEPS * 1e6:.2f} µs against {bare_time / STEPS * 1e6:.2f} µs"
        return Figure(f"{name} / mj_step", our_time / bare_time, detail, at_most=at_most)

    yield compare("step with its snapshot", ours_singly, bare_singly, 2)
    yield compare("command and step", ours_commanded, bare_singly, 2)
    yield compare(
        f"step({STEPS})",
        lambda: simulator.step(STEPS),
        lambda: mujoco.mj_step(model, data, STEPS),
        1.1,
    )
