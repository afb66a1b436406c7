"""The equation's terms balance, and the integrators have their orders."""

import mujoco
import numpy as np
import pytest
from rig import Rig
from scipy.integrate import solve_ivp

from panda_control import pose_at
from panda_core.dynamics import Dynamics
from panda_core.robot import PANDA, READY
from sim_com_node import Simulator, SimulatorSettings
from sim_com_node.measurements import Measurements
from sim_com_node.settings import INTEGRATORS, SOLVERS


def balanced_terms(simulator, tolerance=1e-6):
    terms = Measurements(simulator).terms()
    right = terms["actuator"] + terms["passive"] + terms["applied"] + terms["constraint"]
    np.testing.assert_allclose(terms["inertial"] + terms["bias"], right, atol=tolerance)
    return terms


def test_in_free_motion_under_a_push():
    simulator = Simulator()
    simulator.data.qfrc_applied[2] = 3
    simulator.command([5, 0, 0, 20, 0, 2, 1, 0])
    simulator.step(80)
    terms = balanced_terms(simulator)
    assert terms["applied"][2] == pytest.approx(3) and not terms["constraint"][:7].any()
    np.testing.assert_allclose(terms["passive"][:7], -simulator.state.qvel[:7])


@pytest.mark.parametrize(("solver", "tolerance"), [("newton", 1e-6), ("cg", 1e-2), ("pgs", 1e-6)])
def test_at_a_joint_limit(solver, tolerance):
    simulator = Simulator(SimulatorSettings(gravity_compensation=True, solver=solver))
    simulator.command([0, 0, 0, 0, 0, 0, 3, 0])
    simulator.step(2500)
    assert simulator.state.qpos[6] == pytest.approx(PANDA.upper[6], abs=0.01)
    assert balanced_terms(simulator, tolerance)["constraint"][6] == pytest.approx(-3, abs=0.05)


def test_during_a_grasp():
    rig = Rig("pick_and_place.xml")
    rig.follow(rig.planner.to_pose(rig.q, pose_at(0.5, -0.15, 0.32)))
    rig.follow(rig.planner.line(rig.q, pose_at(0.5, -0.15, 0.22)))
    rig.grip(0, 40)
    rig.start(rig.planner.line(rig.q, pose_at(0.5, -0.15, 0.4)))
    for _ in range(20):
        rig.wait(0.02)
        terms = balanced_terms(rig.simulator, 1e-4)
        np.testing.assert_allclose(terms["constraint"][7:9], 40, rtol=0.02)


@pytest.mark.parametrize(
    ("integrator", "order"), [("euler", 1), ("implicit", 1), ("implicitfast", 1), ("rk4", 4)]
)
def test_convergence(undamped_arm, integrator, order):
    arm = Dynamics()
    torques = arm.update(READY).gravity() + np.array([3, -4, 2, 3, 0.3, -0.3, 0.2])

    def slope(time, state):
        return np.r_[state[7:], arm.update(state[:7], state[7:]).forward(torques + state[7:])]

    # The bundled arm has damping 1, which `slope` cancels, and its fingers stand open.
    arm._data.qpos[7:] = 0
    exact = solve_ivp(slope, (0, 0.4), np.r_[READY, [0] * 7], "DOP853", rtol=1e-13, atol=1e-13).y[
        :7, -1
    ]
    errors = []
    for timestep in 0.01, 0.005, 0.0025:
        options = {"integrator": integrator, "timestep": timestep, "control_period": 0.02}
        simulator = Simulator(SimulatorSettings(model=undamped_arm, **options))
        simulator.command(torques)
        errors.append(np.abs(simulator.step(20).qpos - exact).max())
    np.testing.assert_allclose(-np.diff(np.log2(errors)), order, atol=0.2)


def test_rk4_keeps_the_energy_of_a_swinging_arm(undamped_arm):
    def drift(integrator):
        simulator = Simulator(SimulatorSettings(undamped_arm, integrator=integrator))
        model, data, energies = simulator.model, simulator.data, []
        simulator.command(np.zeros(7))
        for _ in range(50):
            mujoco.mj_forward(model, data)
            mujoco.mj_energyPos(model, data)
            mujoco.mj_energyVel(model, data)
            energies.append(data.energy.copy())
            simulator.step(100)
        return np.ptp(np.sum(energies, axis=1)) / np.max(energies, axis=0)[1]

    assert drift("rk4") < 1e-7 and drift("euler") > 1e-3


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_the_brakes_hold_under_every_choice(integrator, solver):
    simulator = Simulator(SimulatorSettings(integrator=integrator.upper(), solver=solver))
    assert (
        mujoco.mjtIntegrator(simulator.model.opt.integrator).name.lower() == f"mjint_{integrator}"
    )
    assert mujoco.mjtSolver(simulator.model.opt.solver).name.lower() == f"mjsol_{solver}"
    np.testing.assert_allclose(simulator.step(500).qpos[:7], READY, atol=1e-5)
