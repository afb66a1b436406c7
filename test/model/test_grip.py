"""The fingers at their full force. Run with -s to see the figures."""

import mujoco
import numpy as np
import pytest

from panda_core import robot
from panda_core.gripper import FRANKA_HAND
from panda_core.paths import SCENE_MJCF

FULL_FORCE = 2 * FRANKA_HAND.force
STIFFNESS = np.array([900, 900, 900, 900, 300, 300, 300])
DAMPING = np.array([60, 60, 60, 60, 15, 15, 15])


def squeeze(model, data, tendon_force, seconds):
    """Hold the arm at `ready`, and return both fingers' positions after each step."""
    fingers = np.empty((round(seconds / model.opt.timestep), 2))
    data.ctrl[7] = tendon_force
    for row in fingers:
        feedback = STIFFNESS * (robot.READY - data.qpos[:7]) - DAMPING * data.qvel[:7]
        data.ctrl[:7] = data.qfrc_bias[:7] + feedback
        mujoco.mj_step(model, data)
        row[:] = data.qpos[7:9]
    return fingers


def object_between_fingers(shape, half_width, mass):
    """The scene at `ready`, with an object at the TCP whose weight is carried for now."""
    spec = mujoco.MjSpec.from_file(str(SCENE_MJCF))
    body = spec.worldbody.add_body(name="object", pos=[0.30689, 0, 0.48688])
    body.add_freejoint()
    kind = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.upper()}")
    body.add_geom(type=kind, size=[half_width] * 3, mass=mass)
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("ready").id)
    data.body("object").xfrc_applied[:3] = -mass * model.opt.gravity
    return model, data


def object_in_hand(data):
    tcp = data.site("tcp")
    return (data.body("object").xpos - tcp.xpos) @ tcp.xmat.reshape(3, 3)


@pytest.mark.parametrize("start", [0, 0.0001, 0.0133, 0.04])
@pytest.mark.parametrize(
    ("force", "stop"), [(-FULL_FORCE, 0), (FULL_FORCE, FRANKA_HAND.widest / 2)]
)
def test_fingers_slam_into_their_stops_and_stay_there(model, data, start, force, stop):
    data.qpos[7:] = start
    fingers = squeeze(model, data, force, 0.4)
    assert abs(fingers - fingers.clip(0, FRANKA_HAND.widest / 2)).max() < 0.0003
    assert abs(fingers[-50:] - stop).max() < 1e-5


def test_fingers_move_together_when_one_is_pushed(model, data):
    data.qfrc_applied[7] = -FRANKA_HAND.force
    fingers = squeeze(model, data, 0, 0.5)
    assert fingers[-1, 1] < 1e-4
    assert abs(np.diff(fingers)).max() < 1e-4


def test_one_newton_a_finger_reaches_the_rated_speed(model, data):
    squeeze(model, data, -2, 0.2)
    assert -data.qvel[7] == pytest.approx(FRANKA_HAND.speed, rel=0.05)


@pytest.mark.parametrize(
    ("shape", "half_width", "mass"),
    [("box", 0.02, 1), ("box", 0.01, 0.01), ("sphere", 0.02, 0.2), ("cylinder", 0.02, 0.2)],
)
def test_a_grasp_neither_sinks_in_nor_slips(shape, half_width, mass):
    model, data = object_between_fingers(shape, half_width, mass)
    sunk = half_width - squeeze(model, data, -FULL_FORCE, 0.5).min()
    start = object_in_hand(data)
    data.xfrc_applied = 0
    squeeze(model, data, -FULL_FORCE, 10)
    slip = np.linalg.norm(object_in_hand(data) - start)
    print(f"{mass} kg {shape}: sinks {1e3 * sunk:.2f} mm, slips {1e3 * slip:.2f} mm")
    assert 0 < sunk < 0.0003
    assert slip < 0.0001


def test_a_grasp_too_weak_for_the_weight_drops_it():
    model, data = object_between_fingers("box", 0.02, 1)
    squeeze(model, data, -8, 1)
    assert data.ncon > 0
    data.xfrc_applied = 0
    squeeze(model, data, -8, 1)
    assert data.body("object").xpos[2] < 0.1
