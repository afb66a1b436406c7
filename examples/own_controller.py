"""Draw a circle of 10 cm by operational-space control. With `simulated`, it needs no ROS."""

import sys

import numpy as np

from panda_control import Panda
from panda_core.spatial import rotation_vector

RADIUS, SECONDS = 0.05, 4.0
STIFFNESS, DAMPING = 900.0, 50.0  # In 1/s² and 1/s, since they are multiplied by the inertia.


def circle(time):  # The way from its start and the twist. It begins and ends at rest.
    share = np.clip(time / SECONDS, 0, 1)
    angle = 2 * np.pi * share - np.sin(2 * np.pi * share)
    speed = RADIUS * 2 * np.pi / SECONDS * (1 - np.cos(2 * np.pi * share))
    cos, sin = np.cos(angle), np.sin(angle)
    return RADIUS * np.array([1 - cos, sin, 0]), speed * np.array([sin, cos, 0, 0, 0, 0])


def law(state):
    jacobian, mass, pose = state.jacobian, state.mass_matrix, state.pose
    way, twist = circle(state.time - start.time)
    turn = rotation_vector(origin[:3, :3] @ pose[:3, :3].T)
    wanted = STIFFNESS * np.r_[origin[:3, 3] + way - pose[:3, 3], turn]
    wanted += DAMPING * (twist - state.twist)
    posture = 20 * (start.q - state.q) - 9 * state.dq  # The elbow stays near its start.
    inertia = np.linalg.inv(jacobian @ np.linalg.solve(mass, jacobian.T))
    return jacobian.T @ inertia @ (wanted - jacobian @ posture) + mass @ posture + state.coriolis


with Panda.simulated() if "simulated" in sys.argv else Panda() as arm:
    arm.enable_torque()
    with arm.log() as log:
        origin = (start := arm.state).pose
        arm.control(law, duration=SECONDS)
misses = log.pose[:, :3, 3] - origin[:3, 3] - [circle(t - start.time)[0] for t in log.time]
print(f"largest miss: {1000 * np.linalg.norm(misses, axis=1).max():.2f} mm")
