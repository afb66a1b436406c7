"""Reads a 3Dconnexion SpaceMouse with pyspacemouse. It needs the extra `spacemouse`."""

import time
from typing import Any

import numpy as np

from panda_core.errors import PandaError

_DEAD_BAND = 0.1  # Of a full push.
_SILENCE = 0.3  # Seconds. A cap that is pushed reports all the time, unless its radio is lost.
_MOST_REPORTS = 256  # More than the kernel keeps.


class SpaceMouse:
    """`device` is one that pyspacemouse has opened, with ROS's axes."""

    def __init__(self, device: Any) -> None:
        self._device, self._was_pressed = device, False
        self._stamp, self._heard_at = None, -np.inf

    @classmethod
    def open(cls) -> "SpaceMouse":
        """The first that is plugged in."""
        try:
            import pyspacemouse

            return cls(pyspacemouse.open(axis_convention=pyspacemouse.AxisConvention.ROS))
        except ModuleNotFoundError as error:
            raise PandaError(
                f'{error}. In the checkout, run: pip install ".[spacemouse]"'
            ) from None
        except (RuntimeError, OSError) as error:
            raise PandaError(
                f"no SpaceMouse could be opened ({str(error).rstrip('.')}). It needs "
                "libhidapi-hidraw0, and access to its /dev/hidraw file; see docs/imitation.md"
            ) from None

    def close(self) -> None:
        self._device.close()

    def read(self) -> tuple[np.ndarray, bool]:
        """The cap's shares of a full push, (6,), and whether a button has just gone down."""
        is_clicked = False
        for _ in range(_MOST_REPORTS):  # Each read takes one report, and only the newest counts.
            try:
                state = self._device.read()
            except Exception as error:  # The library passes on those of the one under it.
                raise PandaError(f"the SpaceMouse is lost: {error}") from None
            if state.t == self._stamp:
                break
            self._stamp, self._heard_at = state.t, time.monotonic()
            is_clicked |= any(state.buttons) and not self._was_pressed
            self._was_pressed = any(state.buttons)
        shares = np.clip([state.x, state.y, state.z, state.roll, state.pitch, state.yaw], -1, 1)
        beyond = (np.abs(shares) - _DEAD_BAND).clip(0) / (1 - _DEAD_BAND)
        return np.sign(shares) * beyond * (time.monotonic() - self._heard_at < _SILENCE), is_clicked
