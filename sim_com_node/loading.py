"""Turns a scene into the model that the simulator steps."""

import math
from typing import NamedTuple

import mujoco

from panda_core.errors import ModelError
from panda_core.scene import Scene
from sim_com_node.actuators import joint_strengths
from sim_com_node.brakes import add_brakes, make_friction_stick
from sim_com_node.drive import Share, shares
from sim_com_node.settings import SimulatorSettings
from sim_com_node.suction import add_seals


class Loaded(NamedTuple):
    """`model` has the indices of the scene's. `changes` says how it differs from its file."""

    scene: Scene
    model: mujoco.MjModel
    shares: list[Share]
    changes: list[str]


def load(scene: Scene, settings: SimulatorSettings) -> Loaded:
    spec, changes = scene.spec.copy(), list(scene.notes)
    if settings.integrator != "model":
        spec.option.integrator = getattr(
            mujoco.mjtIntegrator, f"mjINT_{settings.integrator.upper()}"
        )
    if settings.solver != "model":
        spec.option.solver = getattr(mujoco.mjtSolver, f"mjSOL_{settings.solver.upper()}")

    # The largest step that divides the control period and is no coarser than the one asked for.
    asked = settings.timestep or spec.option.timestep
    substeps = math.ceil(settings.control_period / asked - 1e-9)
    spec.option.timestep = settings.control_period / substeps
    if not math.isclose(spec.option.timestep, asked):
        changes.append(
            f"shortened the time step from {asked:g} s to "
            f"{spec.option.timestep:g} s, to fit control_period"
        )

    parts = shares(scene.model, scene.arms)
    motors = [motor for share in parts for motor in share.motors]
    try:
        add_brakes(spec, scene.model, list(joint_strengths(scene.model, motors)))
        add_seals(spec, scene.model, scene.arms)
        model = spec.compile()
    except ValueError as error:
        raise ModelError(f"cannot prepare {scene.file} for torque control: {error}") from error
    for arm in scene.arms if settings.stiction else ():
        make_friction_stick(model, arm.dofs[:7])

    if bodies := [body for share in parts for body in share.floating]:
        names = ", ".join(model.body(body).name or f"body {body}" for body in bodies)
        rest = "; gravity_compensation adds only the rest" if settings.gravity_compensation else ""
        changes.append(f"gravcomp on {names} is off while commands include gravity{rest}")
    return Loaded(scene, model, parts, changes)
