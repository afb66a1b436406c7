"""Each control law's step beside MuJoCo's inverse dynamics, and the demo's task on 100 seeds."""

from collections.abc import Iterator
from functools import partial
from multiprocessing import Pool
from typing import Any

import mujoco
import numpy as np

from benchmarks.figures import Figure, median_seconds
from panda_control import Panda, pose_at
from panda_control.client.state import ArmState
from panda_control.commands import Move
from panda_control.controller.controller import Controller
from panda_control.laws import LAWS, CartesianImpedance, ForceControl
from panda_control.settings import ControllerSettings
from panda_control.trajectory import at_rest
from panda_core.dynamics import Dynamics
from panda_core.paths import EXAMPLES_DIR
from panda_core.robot import READY
from panda_tools.demo import placing

STEPS = 500
SEEDS = 100


def _laws() -> Iterator[Figure]:
    arm, gains = Dynamics(), ControllerSettings()
    q, dq, desired = READY + 0.01, np.full(7, 0.1), at_rest(READY)
    laws = {name: kind(arm, gains) for name, kind in LAWS.items()}
    target, spring = pose_at(0.5, 0.1, 0.3, 0.5), laws["cartesian_impedance"]
    assert isinstance(spring, CartesianImpedance)
    spring.target = target[:3, 3], target[:3, :3]
    pressing = laws["force_control"] = ForceControl(arm, gains)
    pressing.target, pressing.exerts[2] = spring.target, -10
    data = mujoco.MjData(arm.model)
    data.qpos[:7] = READY

    controller = Controller()
    state = np.r_[READY, 0.04, 0.04], np.full(9, 1e-6), np.zeros(9)
    controller.update(0, *state)
    controller.start(controller.check(Move(np.array([1e4]), at_rest(READY + 0.01)[None])))

    steps = {
        **{
            name: lambda law=law: law.torque(arm.update(q, dq), q, dq, desired, 0.001)
            for name, law in laws.items()
        },
        "a whole tracking cycle": lambda: controller.update(controller.time + 0.001, *state),
    }
    for name, step in steps.items():
        ours, peer = median_seconds(
            lambda step=step: [step() for _ in range(STEPS)],
            lambda: [mujoco.mj_inverse(arm.model, data) for _ in range(STEPS)],
            rounds=31,
        )
        goal = np.inf if name.startswith(("a whole", "force")) else 50
        detail = f"{ours / peer:.1f} times mj_inverse"
        yield Figure(f"{name}, µs", ours / STEPS * 1e6, detail, at_most=goal)


def _own_law() -> Figure:
    """The law has no sums of its own, so all but MuJoCo's step is ours."""
    arm, zero = Panda.simulated(), np.zeros(7)
    model, data = arm.simulator.model, mujoco.MjData(arm.simulator.model)

    def law(state: ArmState) -> np.ndarray:
        _ = state.jacobian, state.mass_matrix
        return zero

    def bare() -> None:
        mujoco.mj_copyData(data, model, arm.simulator.data)
        mujoco.mj_step(model, data, 4 * STEPS)

    arm.control(law, wait=False)
    ours, peer = median_seconds(lambda: arm.wait(4 * STEPS / 1000), bare, rounds=15)
    detail = f"the whole cycle takes {ours / peer:.1f} times as long as its bare step"
    share = (ours - peer) / (4 * STEPS) * 1e6
    return Figure("our share of a cycle of a user's law, µs", share, detail, at_most=60)


def _ten_lines() -> Figure:
    lines = (EXAMPLES_DIR / "pick_and_place.py").read_text()
    program = lines.replace("Panda()", f"Panda.simulated('{placing.SCENE}')")
    names: dict[str, Any] = {}
    exec(program, names)  # The first run loads the IK kernels.
    simulator = names["arm"].simulator
    model, seconds = simulator.model, simulator.state.time
    data = mujoco.MjData(model)

    def bare() -> None:
        mujoco.mj_copyData(data, model, simulator.data)
        mujoco.mj_step(model, data, round(seconds / model.opt.timestep))

    ours, peer = median_seconds(lambda: exec(program, {}), bare, rounds=7)
    detail = f"{ours / peer:.1f} times as long as its bare steps"
    return Figure("the ten lines without ROS, times real time", seconds / ours, detail, at_least=10)


def run() -> Iterator[Figure]:
    yield from _laws()
    yield _own_law()
    yield _ten_lines()
    for tool in "hand", "robotiq_2f85", "suction":
        with Pool() as pool:
            misses = np.array(pool.map(partial(placing.miss_without_ros, tool=tool), range(SEEDS)))
        detail = f"median miss {np.median(misses) * 1e3:.3f} mm, worst {misses.max() * 1e3:.3f} mm"
        placed = int((misses <= placing.TOLERANCE).sum())
        yield Figure(f"{tool}: cubes of {SEEDS} within 3 mm", placed, detail, at_least=SEEDS)
