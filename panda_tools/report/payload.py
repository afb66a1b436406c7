"""What the hand carried, from the torques that our model of the arm leaves unexplained.

Those are linear in the payload's mass m, its moment m c and its inertia. Each joint's offset,
friction and rotor, and a lag between torque and motion, are fitted too, so that they are not
taken for a load.
"""

from typing import NamedTuple

import numpy as np

from panda_core.dynamics import Dynamics
from panda_core.gripper import FRANKA_HAND
from panda_core.robot import Robot
from panda_tools.report.run import Signal

MASS_DOUBT, CENTER_DOUBT = 0.05, 0.02  # Past these 95% bounds, in kg and m, nothing is claimed.
# Seconds over which motion and torque are smoothed alike. In a shorter window, the noise of the
# acceleration biases the mass; in a longer one, the model's curvature does.
_WINDOW = 0.18
_FEWEST, _MOST = 12, 3000  # Windows.
_NOISE_FLOOR = 0.01  # N·m. Even a clean recording has the error of its smoothing.
# How large each unknown could be: m, m c, inertia; each joint's four; the lag.
_PRIOR = np.r_[30, [3] * 3, [0.1] * 6, np.repeat([10, 10, 5, 1], 7), 0.02]
_INERTIAS = np.eye(6)[:, [[0, 3, 4], [3, 1, 5], [4, 5, 2]]]


class Estimate(NamedTuple):
    """Doubts are 95% bounds. The centre is in the flange's frame."""

    stretch: str
    mass: float
    mass_doubt: float
    center: np.ndarray
    center_doubt: np.ndarray

    @property
    def knows_mass(self) -> bool:
        return self.mass_doubt <= max(MASS_DOUBT, 0.1 * abs(self.mass))

    @property
    def knows_center(self) -> bool:
        return self.knows_mass and self.mass > 0 and self.center_doubt.max() <= CENTER_DOUBT


def estimate_payloads(
    arm: Dynamics, position: Signal, velocity: Signal | None, effort: Signal
) -> list[Estimate]:
    """One for the open hand, and one for each width that it held for long."""
    windows, gaps = _smooth(arm.robot, position, velocity, effort)
    is_free = ~np.isfinite(gaps) | (gaps > FRANKA_HAND.widest - 0.002) | (gaps < 0.001)
    stretches = [("Nothing between the fingers" if arm.arm.gripper else "On the tool", is_free)]
    left = ~is_free
    while left.sum() >= _FEWEST and len(stretches) < 4:
        millimetres, counts = np.unique(np.rint(gaps[left] * 1000), return_counts=True)
        width = millimetres[counts.argmax()]
        stretches.append(
            (f"Fingers {width:.0f} mm apart", left & (np.abs(gaps * 1000 - width) <= 2))
        )
        left &= ~stretches[-1][1]
    return [_fit(arm, name, windows[rows]) for name, rows in stretches if rows.sum() >= _FEWEST]


def _smooth(
    robot: Robot, position: Signal, velocity: Signal | None, effort: Signal
) -> tuple[np.ndarray, np.ndarray]:
    """(windows, 6, 7): q, q̇, q̈, the sign of q̇, τ and its rate; and the hand's gap in each."""
    time = position.time
    period = float(np.median(np.diff(time)))
    width = max(_WINDOW, 8 * period)
    # Only where there are states, however long the pauses between them.
    strides = np.unique(np.floor((time[time < time[-1] - width] - time[0]) / (width / 2.5)))
    if len(strides) > _MOST:
        strides = strides[np.linspace(0, len(strides) - 1, _MOST).astype(int)]
    starts = time[0] + strides * width / 2.5
    phase = np.linspace(0, 1, min(round(width / period), 200) + 1)
    kernel = np.sin(np.pi * phase) ** 4
    kernel /= kernel.sum()
    times = starts[:, None] + width * phase

    def sampled(signal: Signal) -> np.ndarray:
        return signal.at(times.ravel()).reshape(*times.shape, 7)

    def rate(values: np.ndarray) -> np.ndarray:
        return np.gradient(values, width * phase[1], axis=1)

    q, torque = sampled(position), sampled(effort)
    dq = sampled(velocity) if velocity else rate(q)
    signals = q, dq, rate(dq), np.tanh(dq / 0.02), torque, rate(torque)
    windows = np.stack([kernel @ values for values in signals], axis=1)
    finger = np.interp(times, time, position.values[:, 7])
    counts = np.diff(np.searchsorted(time, times[:, [0, -1]]))[:, 0]
    usable = (
        (counts >= 0.7 * width / period)
        & np.all(np.any(torque, axis=2), axis=1)  # Brakes carry the arm while the motors are off.
        & ((q > robot.lower + 0.01) & (q < robot.upper - 0.01)).all(axis=(1, 2))
        & (
            np.abs(np.diff(q, axis=1)).max(axis=(1, 2), initial=0) < 5 * width * phase[1]
        )  # A reset.
        & ~(np.ptp(finger, axis=1) > 5e-4)
    )
    return windows[usable], 2 * finger[usable, 0]


def _equations(arm: Dynamics, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The regressor (7, unknowns), and the unexplained torque (7,)."""
    q, dq, ddq, direction, torque, torque_rate = window
    jacobian, rotation = arm.update(q, dq).jacobian(), arm.tcp()[1]
    linear, alpha = (jacobian @ ddq + arm.jacobian_rate() @ dq).reshape(2, 3)
    felt, omega, alpha = (
        np.array([linear - arm.model.opt.gravity, jacobian[3:] @ dq, alpha]) @ rotation
    )
    spin, swing, pull = (np.cross(np.eye(3), vector) for vector in (omega, alpha, felt))
    wrench = np.zeros((2, 3, 10))
    wrench[0, :, 0], wrench[0, :, 1:4], wrench[1, :, 1:4] = felt, swing + spin @ spin, -pull
    wrench[1, :, 4:] = (_INERTIAS @ alpha + _INERTIAS @ omega @ spin.T).T
    payload = jacobian.T @ (rotation @ wrench).reshape(6, 10)
    own = [np.diag(values) for values in (np.ones(7), dq, direction, ddq)]
    return np.hstack([payload, *own, torque_rate[:, None]]), torque - arm.inverse(ddq)


def _fit(arm: Dynamics, stretch: str, windows: np.ndarray) -> Estimate:
    regressor, unexplained = map(np.array, zip(*(_equations(arm, w) for w in windows), strict=True))
    weights = np.ones_like(unexplained)
    for _ in range(12):
        rows = (regressor * weights[..., None]).reshape(-1, len(_PRIOR))
        information = rows.T @ rows
        unknowns = np.linalg.solve(
            information + np.diag(_PRIOR**-2.0), rows.T @ (unexplained * weights).ravel()
        )
        residual = unexplained - regressor @ unknowns
        # A touch of the table leaves a few windows far off, and they must not count.
        noise = np.maximum(1.48 * np.median(np.abs(residual), axis=0), _NOISE_FLOOR)
        strays = np.sqrt(np.mean((residual / noise) ** 2, axis=1, keepdims=True))
        weights = 1 / noise / np.maximum(strays / 2, 1) ** 2

    # Errors that last from one window to the next do not average out.
    scaled = residual * weights
    memory = np.clip(np.sum(scaled[1:] * scaled[:-1]) / max(np.sum(scaled**2), 1e-9), 0, 0.98)
    covariance = np.linalg.inv(information * (1 - memory) / (1 + memory) + np.diag(_PRIOR**-2.0))
    mass, moment = unknowns[0], unknowns[1:4]
    axes, origin = arm.tcp_in_flange[:3, :3], arm.tcp_in_flange[:3, 3]
    divisor = max(abs(mass), 1e-9)
    slope = axes @ np.c_[-moment / divisor, np.eye(3)] / divisor
    return Estimate(
        stretch,
        float(mass),
        1.96 * float(np.sqrt(covariance[0, 0])),
        axes @ moment / divisor + origin,
        1.96 * np.sqrt(np.diag(slope @ covariance[:4, :4] @ slope.T)),
    )
