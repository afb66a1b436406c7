"""Short overlapping windows of a run, over which motion and torque are smoothed alike."""

import numpy as np

from panda_core.arms import Arm
from panda_core.gripper import Gripper
from panda_tools.report.run import Signal

FEWEST, _MOST = 12, 3000
# Seconds. In a shorter window, the noise of the acceleration biases a mass; in a longer one, the
# model's curvature does.
_WIDTH = 0.18
_LONGEST_GAP = 0.025  # Seconds between states. A busy recorder loses many, but few in a row.
_MOST_LOADS = 4


class Windows:
    """Those in which the joints are free of their limits, and the fingers stand still.

    `times` is (windows, samples), and `speeds` has the velocities at them. `motion` is
    (3, windows, 7): q, q̇ and q̈. `gaps` has the gripper's in each window, or NaN.
    """

    def __init__(self, arm: Arm, position: Signal, velocity: Signal | None) -> None:
        time, robot = position.time, arm.robot
        period = float(np.median(np.diff(time)))
        self.width = width = max(_WIDTH, 8 * period)
        self.stride = width / 2.5
        # Only where there are states, however long the pauses between them.
        strides = np.unique(np.floor((time[time < time[-1] - width] - time[0]) / self.stride))
        if len(strides) > _MOST:
            strides = strides[np.linspace(0, len(strides) - 1, _MOST).astype(int)]
        phase = np.linspace(0, 1, min(round(width / period), 200) + 1)
        self._kernel = np.sin(np.pi * phase) ** 4
        self._kernel /= self._kernel.sum()
        self._step = width * phase[1]
        self.times = times = time[0] + strides[:, None] * self.stride + width * phase

        q, finger = self.sampled(position), np.interp(times, time, position.values[:, 7])
        dq = self.sampled(velocity) if velocity else self.rate(q)
        is_lost = gaps_around(times, time) > max(_LONGEST_GAP, 2.5 * period)
        usable = (
            ~is_lost.any(axis=1)
            & ((q > robot.lower + 0.01) & (q < robot.upper - 0.01)).all(axis=(1, 2))
            & (np.abs(np.diff(q, axis=1)).max(axis=(1, 2), initial=0) < 5 * self._step)  # A reset.
            & ~(np.ptp(finger, axis=1) > 5e-4)
        )
        self.times, self.speeds, self.gaps = times[usable], dq[usable], 2 * finger[usable, 0]
        self.motion = np.array([self.mean(each)[usable] for each in (q, dq, self.rate(dq))])

    def sampled(self, signal: Signal) -> np.ndarray:
        """(windows, samples, 7)."""
        return signal.at(self.times.ravel()).reshape(*self.times.shape, 7)

    def mean(self, samples: np.ndarray) -> np.ndarray:
        """(windows, 7), with most weight on the middle of each."""
        return self._kernel @ samples

    def rate(self, samples: np.ndarray) -> np.ndarray:
        return np.gradient(samples, self._step, axis=1)

    def are_near(self, moments: np.ndarray, seconds: float = 0.0) -> np.ndarray:
        """Which windows have one of these rising times in them, or this close to them."""
        ends = np.searchsorted(moments, self.times[:, [0, -1]] + (-seconds, seconds))
        return ends[:, 1] > ends[:, 0]

    def by_load(self, gripper: Gripper | None) -> dict[str, np.ndarray]:
        """Which windows have an empty gripper, and which each width that it held for long."""
        gaps, known = self.gaps, self.gaps[np.isfinite(self.gaps)]
        shut, wide = (gripper.narrowest, gripper.widest) if gripper else (0, known.max(initial=0))
        margin = (wide - shut) / 80
        is_free = ~np.isfinite(gaps) | (gaps >= wide - 2 * margin) | (gaps < shut + margin)
        loads = {"Nothing between the fingers" if gripper else "On the tool": is_free}
        left = ~is_free
        while left.sum() >= FEWEST and len(loads) < _MOST_LOADS:
            millimetres, counts = np.unique(np.rint(gaps[left] * 1000), return_counts=True)
            width = millimetres[counts.argmax()]
            loads[f"Fingers {width:.0f} mm apart"] = held = left & (
                np.abs(gaps * 1000 - width) <= 2
            )
            left = left & ~held
        return loads


def gaps_around(times: np.ndarray, stamps: np.ndarray) -> np.ndarray:
    """For each time, the seconds from the stamp before it to the one after."""
    return np.diff(stamps, prepend=-np.inf, append=np.inf)[np.searchsorted(stamps, times, "right")]


def are_powered(efforts: np.ndarray) -> np.ndarray:
    """For each window's samples. Brakes carry the arm while the motors are off."""
    return np.all(np.any(efforts, axis=2), axis=1)
