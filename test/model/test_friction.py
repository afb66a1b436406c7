"""The identified joints and the link-side sensors, against real arms and against MuJoCo."""

import os

import mujoco
import numpy as np
import pytest

from benchmarks import friction as logs
from panda_core.dynamics import Dynamics
from panda_core.robot import READY
from panda_core.scene import Scene


def log(variable):
    return os.environ.get(variable) or pytest.skip(f"set {variable}; see docs/own-arm.md")


def test_a_real_fr3_is_replayed_under_gains_that_the_fit_has_not_seen():
    assert logs.replay_error(log("FR3_LOG")) < 0.007 < logs.replay_error(log("FR3_LOG"), "ideal")


def test_a_real_pandas_sensors_are_predicted():
    assert logs.sensor_error(log("PANDA_LOG")) < 0.3


@pytest.mark.parametrize("speed", [1e-5, 1e-3, 0.01, -0.5])
def test_the_dry_friction_is_what_mujoco_takes_at_a_steady_speed(speed):
    arm = Dynamics(Scene("panda.xml", tool="none", joints="identified"))
    data = mujoco.MjData(arm.model)
    data.qpos, data.qvel = READY, speed
    mujoco.mj_inverse(arm.model, data)
    np.testing.assert_allclose(arm.friction(data.qvel), -data.qfrc_constraint, rtol=1e-6)


def test_the_published_scene_has_the_friction():
    scene, speeds = Scene(joints="identified"), np.linspace(-1e-3, 0.1, 7)
    ours, theirs = Dynamics(scene), Dynamics(Scene.described(scene.description()))
    np.testing.assert_allclose(theirs.friction(speeds), ours.friction(speeds))
    assert ours.friction(speeds).all() and not Dynamics().friction.is_present


def test_a_scenes_own_contacts_and_grippers_stay_as_they_are(write_model):
    model = Scene(
        write_model(
            '<include file="panda.xml"/>',
            """<worldbody>
              <geom name="usual" size="0.1" pos="1 0 0"/>
              <geom name="foam" size="0.1" pos="1 1 0" solref="0.1 1"/>
            </worldbody>""",
        )
    ).model
    np.testing.assert_array_equal(model.geom("usual").solimp, model.geom("link3_0").solimp)
    np.testing.assert_array_equal(model.geom("usual").solref, model.geom("link3_0").solref)
    assert model.geom("foam").solimp[0] == 0.9 and model.geom("left_finger_pad").solimp[0] > 0.99
