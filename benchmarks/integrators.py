"""Accuracy against cost for each integrator and time step, and each solver's cost in a grasp.

It draws docs/images/integrators.png.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import mujoco
import numpy as np
from matplotlib.figure import Figure as Plot

from benchmarks.figures import Figure, median_seconds
from benchmarks.undamped_arm import write_undamped_arm
from panda_control import Panda, pose_at
from panda_core.paths import SHARE_DIR
from sim_com_node import Simulator, SimulatorSettings
from sim_com_node.settings import INTEGRATORS, SOLVERS

TIMESTEPS = 0.01, 0.005, 0.002, 0.001, 0.0005, 0.0002, 0.0001
PICTURE = SHARE_DIR / "docs/images/integrators.png"


def _swing(model: str, integrator: str, timestep: float) -> tuple[np.ndarray, float]:
    """Where the arm is after falling for a second, and how long that takes to compute."""
    options = {"integrator": integrator, "timestep": timestep, "control_period": 0.01}
    simulator = Simulator(SimulatorSettings(model, **options))

    def fall() -> None:
        simulator.reset()
        simulator.command(np.zeros(7))
        simulator.step(100)

    (seconds,) = median_seconds(fall, rounds=5)
    return simulator.state.qpos, seconds


def _integrators() -> Iterator[Figure]:
    plot = Plot((7, 4.2), layout="constrained")
    axes = plot.subplots()
    with tempfile.TemporaryDirectory() as folder:
        model = write_undamped_arm(Path(folder, "arm.xml"))
        exact, _ = _swing(model, "rk4", 0.00002)
        for integrator, marker in zip(INTEGRATORS, "os^x", strict=True):
            runs = [_swing(model, integrator, timestep) for timestep in TIMESTEPS]
            errors, costs = np.transpose([(np.abs(q - exact).max(), 1e3 * t) for q, t in runs])
            axes.loglog(costs, errors, marker=marker, label=integrator, markerfacecolor="none")
            usual = TIMESTEPS.index(0.001)
            axes.plot(costs[usual], errors[usual], "k.")
            detail = f"{costs[usual]:.1f} ms for a simulated second"
            yield Figure(f"{integrator} at 1 ms, error in rad", errors[usual], detail)
    axes.set(xlabel="milliseconds for a simulated second", ylabel="error after 1 s, rad")
    axes.set_title("Time steps from 10 ms to 0.1 ms; the dot is 1 ms", fontsize=10)
    axes.grid(alpha=0.3)
    axes.legend()
    plot.savefig(PICTURE, dpi=100)


def _solvers() -> Iterator[Figure]:
    arm = Panda.simulated("pick_and_place.xml", speed=1)
    for height in 0.32, 0.22:
        arm.move_linear(pose_at(0.5, -0.15, height))
    arm.grasp()
    arm.move_linear(pose_at(0.5, -0.15, 0.32))
    model, held = arm.simulator.model, arm.simulator.data
    for solver in SOLVERS:
        model.opt.solver = getattr(mujoco.mjtSolver, f"mjSOL_{solver.upper()}")
        data = mujoco.MjData(model)

        def hold(data: mujoco.MjData = data) -> None:
            mujoco.mj_copyData(data, model, held)
            mujoco.mj_step(model, data, 200)

        (seconds,) = median_seconds(hold, rounds=9)
        slip = np.linalg.norm(
            np.subtract(*(d.site("tcp").xpos - d.body("cube").xpos for d in (data, held)))
        )
        yield Figure(
            f"{solver} in a grasp, µs a step", seconds / 200 * 1e6, f"slip {slip * 1e6:.1f} µm"
        )


def run() -> Iterator[Figure]:
    yield from _integrators()
    yield from _solvers()
