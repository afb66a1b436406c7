"""Runs of a simulated arm that carries what its controller does not know of."""

import numpy as np
import pytest
from rig import Rig
from threadpoolctl import threadpool_limits

from panda_control.settings import ControllerSettings
from panda_core.model import load_spec
from panda_core.robot import READY
from sim_com_node.measurements import Measurements

TOUR = np.array(
    [[0.6, 0.3, 0.2, -1.6, 1.2, 2.6, -0.6], [-0.5, -0.9, -0.6, -2.6, -1.3, 1.0, 2.0], READY]
)


@pytest.fixture(autouse=True)
def one_thread():
    """On such small matrices BLAS's other threads only spin, which slows the tests beside these."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture(scope="session")
def simulate(tmp_path_factory):
    def run(mass, center=(0, 0, 0.1), goals=TOUR, seconds=0.2):
        """Arrays of time, position, velocity, effort, command, desired, and the six terms."""
        spec = load_spec("panda.xml")
        if mass:
            lump = spec.body("link7").add_body(pos=np.add(center, (0, 0, 0.107)))
            lump.explicitinertial, lump.mass, lump.inertia = True, mass, [mass * 0.03**2] * 3
            lump.ipos = 0, 0, 0
        spec.compile()
        (path := tmp_path_factory.mktemp("model") / "loaded.xml").write_text(spec.to_xml())
        rig, rows = Rig(path, ControllerSettings(model="panda.xml")), []
        measured, controller = Measurements(rig.simulator), rig.controller
        rig.watch = lambda state: rows.append(
            (
                state.time,
                *state[1:],
                rig.simulator.data.ctrl.copy(),
                controller.desired[0],
                np.array(list(measured.terms().values())),
            )
        )
        for goal in goals:
            rig.follow(rig.planner.to_joints(rig.q, goal).stretched(2))
        rig.wait(seconds)
        return [np.array(column) for column in zip(*rows, strict=True)]

    return run
