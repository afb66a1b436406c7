"""The poses and torques of a chain of seven hinges, for many samples in one call."""

from typing import Any

import numpy as np

from panda_core.kernels import Array, Record, Records
from panda_core.kernels.formula import WIDTH, formula
from panda_core.kernels.jit import entry_point
from panda_core.kernels.memory import indices
from panda_core.kernels.spatial import (
    IDENTITY,
    ZERO,
    Frame,
    Vector,
    add,
    add_scaled,
    compose,
    cross,
    dot,
    into,
    rotate,
    scale,
    store_frame,
    subtract,
    turn_about_z,
)

# A link turns about the z axis of its frame, in which its centre and inertia are given.
LINK = np.dtype(
    [
        ("origin", "f8", (4, 3)),  # Its frame at an angle of zero, in the last link's.
        ("mass", "f8"),
        ("centre", "f8", 3),
        ("inertia", "f8", (3, 3)),
        ("armature", "f8"),
        ("damping", "f8"),
        ("axis", "f4", (2, 3, WIDTH)),  # Scratch: its direction, and its moment about the origin.
    ]
)
ARM = np.dtype(
    [
        ("gravity", "f8", 3),
        ("tcp", "f8", (4, 3)),  # In the last link's frame.
        ("frame", "f8", (4, 3)),  # The rest is scratch, for the link that a loop has come to.
        ("frames", "f4", (4, 3, WIDTH)),
        ("rates", "f4", (4, 3, WIDTH)),
        ("load", "f4", (2, 3, WIDTH)),
    ]
)
EIGHT = np.dtype([("lanes", "f4", WIDTH)])

Rates = tuple[Vector, Vector, Vector, Vector]  # Linear and angular velocity, then acceleration.


@entry_point
def tcp_poses(arms: Records, links: Records, rows: Array, poses: Array) -> None:
    """From `rows`, (n, 7), into `poses`, (n, 4, 4)."""
    _tcp_poses(arms, links, rows, poses)


@entry_point
def inverse_dynamics(arms: Records, links: Records, motion: Records, effort: Records) -> None:
    """From `motion`, (3, 7, blocks), into `effort`, (19, blocks), both of `EIGHT` samples.

    That has the seven torques, and then the TCP's `Rates`.
    """
    _inverse_dynamics(arms, links, motion, effort)


@entry_point
def task_dynamics(
    arms: Records, links: Records, motion: Array, torques: Array, poses: Array, jacobians: Array
) -> None:
    """From `motion`, (3, n, 7), into (n, 7), (n, 4, 4) and (n, 6, 7), in double precision."""
    _task_dynamics(arms, links, motion, torques, poses, jacobians)


@formula
def _task_dynamics(
    arms: Records, links: Records, motion: Array, torques: Array, poses: Array, jacobians: Array
) -> None:
    arm = arms[0]
    for row in indices(torques):
        frame, rates, axes = IDENTITY, (ZERO,) * 4, []
        load: Any = ZERO, ZERO
        for joint in range(7):
            link, (q, dq, ddq) = links[joint], (motion[n][row][joint] for n in range(3))
            frame, rates = _next(frame, rates, link, q, dq, ddq)
            axes.append(axis := (frame[2], cross(frame[3], frame[2])))
            torques[row][joint] = link.armature * ddq - _torque(axis, load)
            load = tuple(map(add, load, _load(frame, rates, link, arm.gravity)))
        store_frame(tcp := compose(frame, arm.tcp), poses[row])
        for joint, (direction, moment) in enumerate(axes):
            torques[row][joint] += _torque((direction, moment), load)
            for part, value in enumerate((*add(moment, cross(direction, tcp[3])), *direction)):
                jacobians[row][part][joint] = value


@formula
def _tcp_poses(arms: Records, links: Records, rows: Array, poses: Array) -> None:
    arm = arms[0]
    for row in indices(rows):
        arm.frame = IDENTITY
        for joint in indices(links):
            arm.frame = turn_about_z(compose(arm.frame, links[joint].origin), rows[row][joint])
        store_frame(compose(arm.frame, arm.tcp), poses[row])


@formula
def _inverse_dynamics(arms: Records, links: Records, motion: Records, effort: Records) -> None:
    """A joint bears the load of all links, less that of the links before it."""
    arm = arms[0]
    for block in indices(effort[0]):
        arm.frames, arm.rates, arm.load = IDENTITY, (ZERO,) * 4, (ZERO,) * 2
        for joint in indices(links):
            link, (q, dq, ddq) = links[joint], (motion[n][joint][block].lanes for n in range(3))
            arm.frames, arm.rates = frame, rates = _next(arm.frames, arm.rates, link, q, dq, ddq)
            link.axis = axis = frame[2], cross(frame[3], frame[2])
            motor, before = link.armature * ddq + link.damping * dq, arm.load
            effort[joint][block].lanes = motor - _torque(axis, before)
            arm.load = tuple(map(add, before, _load(frame, rates, link, arm.gravity)))
        for joint in indices(links):
            effort[joint][block].lanes += _torque(links[joint].axis, arm.load)
        for row, value in enumerate(sum(_shifted(arm.rates, arm.frames, arm.tcp[3]), ()), 7):
            effort[row][block].lanes = value


def _shifted(rates: Rates, frame: Frame, point: Vector) -> Rates:
    """The rates of a point that is fixed in the frame, from those of its origin."""
    velocity, spin, acceleration, spin_rate = rates
    lever = rotate(frame, point)
    swing = cross(spin, lever)
    acceleration = add(acceleration, add(cross(spin_rate, lever), cross(spin, swing)))
    return add(velocity, swing), spin, acceleration, spin_rate


def _next(frame: Frame, rates: Rates, link: Record, q: Any, dq: Any, ddq: Any) -> Any:
    """A link's frame and rates, from those of the one before it."""
    origin = link.origin
    velocity, spin, acceleration, spin_rate = _shifted(rates, frame, origin[3])
    frame = turn_about_z(compose(frame, origin), q)
    spin_rate = add_scaled(add_scaled(spin_rate, ddq, frame[2]), dq, cross(spin, frame[2]))
    return frame, (velocity, add_scaled(spin, dq, frame[2]), acceleration, spin_rate)


def _load(frame: Frame, rates: Rates, link: Record, gravity: Vector) -> tuple[Vector, Vector]:
    """The force, and the moment about the base's origin, by Newton's and Euler's equations."""
    centre, inertia = link.centre, link.inertia
    _, spin, acceleration, spin_rate = _shifted(rates, frame, centre)
    force, spin = scale(link.mass, subtract(acceleration, gravity)), into(frame, spin)
    moment = add(into(inertia, into(frame, spin_rate)), cross(spin, into(inertia, spin)))
    return force, add(rotate(frame, moment), cross(add(frame[3], rotate(frame, centre)), force))


def _torque(axis: tuple[Vector, Vector], load: tuple[Vector, Vector]) -> float:
    return dot(axis[0], load[1]) + dot(axis[1], load[0])
