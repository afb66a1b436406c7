"""Turns any MJCF into the model that the simulator steps."""

import math

import mujoco

from panda_core.errors import ModelError
from panda_core.model import add_missing_tcp, has_panda, load_spec
from sim_com_node.actuators import servos_to_motors
from sim_com_node.brakes import add_brakes
from sim_com_node.gravcomp import compensated_bodies
from sim_com_node.settings import SimulatorSettings


def load_model(settings: SimulatorSettings) -> tuple[mujoco.MjModel, list[str]]:
    """The compiled model, and a sentence for each way in which it differs from its file."""
    spec = load_spec(settings.model)
    model = spec.compile()
    changes = []

    if servos := servos_to_motors(spec, model):
        changes.append(f"turned servos into motors with their force range: {', '.join(servos)}")

    if settings.integrator != "model":
        spec.option.integrator = getattr(
            mujoco.mjtIntegrator, f"mjINT_{settings.integrator.upper()}"
        )
    if settings.solver != "model":
        spec.option.solver = getattr(mujoco.mjtSolver, f"mjSOL_{settings.solver.upper()}")

    # The largest step that divides the control period and is no coarser than the one asked for.
    asked = settings.timestep or model.opt.timestep
    substeps = math.ceil(settings.control_period / asked - 1e-9)
    spec.option.timestep = settings.control_period / substeps
    if not math.isclose(spec.option.timestep, asked):
        changes.append(
            f"shortened the time step from {asked:g} s to "
            f"{spec.option.timestep:g} s, to fit control_period"
        )

    if has_panda(model) and add_missing_tcp(spec):
        changes.append("added the site tcp to the Panda's hand")

    try:
        add_brakes(spec, spec.compile())
        model = spec.compile()
    except ValueError as error:
        raise ModelError(f"cannot prepare {settings.model} for torque control: {error}") from error

    if bodies := compensated_bodies(model):
        names = ", ".join(model.body(body).name or f"body {body}" for body in bodies)
        rest = "; gravity_compensation adds only the rest" if settings.gravity_compensation else ""
        changes.append(f"gravcomp on {names} is off while commands include gravity{rest}")
    return model, changes
