import mujoco
import numpy as np
import pytest
from rig import Rig


class Witness:
    """MuJoCo's own contact forces on an arm and on what it holds, after each step, unfiltered."""

    def __init__(self, rig):
        self._simulator, self._arm, self.held, self._rows = rig.simulator, rig.loop.name, "", []
        self.path = []
        rig.watch = self._look

    def take(self):
        """The forces, (steps, 3), since the last call."""
        rows, self._rows, self.path = self._rows, [], []
        return np.array(rows)

    def _look(self, state):
        model, data = self._simulator.model, self._simulator.data
        arm = self._simulator.scene.arm(self._arm)
        ours = {*arm.bodies.tolist(), model.body(self.held).id if self.held else -1}
        total, force = np.zeros(3), np.zeros(6)
        for index, bodies in enumerate(model.geom_bodyid[data.contact.geom].tolist()):
            if sign := (bodies[1] in ours) - (bodies[0] in ours):
                mujoco.mj_contactForce(model, data, index, force)
                total += sign * force[:3] @ data.contact.frame[index].reshape(3, 3)
        self._rows.append(total)
        self.path.append(data.site_xpos[arm.tcp].copy())


@pytest.fixture(params=["ideal", "identified"])
def joints(request):
    return request.param


@pytest.fixture
def witnessed(joints):
    """Makes a client and its `Witness`, once with each kind of joints."""

    def make(model="pick_and_place.xml", **settings):
        rig = Rig(model, joints=joints, **settings)
        return rig.client(), Witness(rig)

    return make
