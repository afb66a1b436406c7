"""Draw a circle of 10 cm by operational-space control. With `simulated`, it needs no ROS."""

import sys

import numpy as np

from panda_control import Panda
from panda_core.spatial import rotation_vector

RADIUS, SECONDS = 0.05, 4.0
STIFFNESS, DAMPING = 500.0, 30.0  # In 1/s² and 1/s, since they are multiplied by the inertia.


def circle(time):  # The way from its start and the twist. It begins and ends at rest.
    share = np.clip(time / SECONDS, 0, 1)
    angle = 2 * np.pi * share - np.sin(2 * np.pi * share)
    speed = RADIUS * 2 * np.pi / SECONDS * (1 - np.cos(2 * np.pi * share))
    cos, sin = np.cos(angle), np.sin(angle)
    return RADIUS * np.array([1 - cos, sin, 0]), speed * np.array([sin, cos, 0, 0, 0, 0])


def law(state):
    states.append(state)
    start, jacobian, mass = states[0], state.jacobian, state.mass_matrix
    (way, twist), origin, pose = circle(state.time - start.time), start.pose, state.pose
    turn = rotation_vector(origin[:3, :3] @ pose[:3, :3].T)
    wanted = STIFFNESS * np.r_[origin[:3, 3] + way - pose[:3, 3], turn]
    wanted += DAMPING * (twist - state.twist)
    posture = 20 * (start.q - state.q) - 9 * state.dq  # The elbow stays near its start.
    inertia = np.linalg.inv(jacobian @ np.linalg.solve(mass, jacobian.T))
    return jacobian.T @ inertia @ (wanted - jacobian @ posture) + mass @ posture + state.coriolis


states = []
with Panda.simulated() if "simulated" in sys.argv else Panda() as arm:
    arm.enable_torque()
    arm.control(law, duration=SECONDS)
misses = [each.pose[:3, 3] - circle(each.time - states[0].time)[0] for each in states]
print(f"largest miss: {1000 * np.linalg.norm(misses - misses[0], axis=1).max():.2f} mm")
