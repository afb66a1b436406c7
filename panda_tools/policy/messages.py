"""openpi's messages, which are msgpack with its own form for arrays. Nothing is unpickled."""

import math
import re
from collections.abc import Mapping
from typing import Any

import msgpack
import numpy as np

from panda_core.errors import PandaError
from panda_core.spatial import numbers_in

ACTION_SIZE = 8


class PolicyError(PandaError):
    """The policy's server failed, or gave an answer that cannot be run."""


def write_observation(observation: Mapping[str, Any]) -> bytes:
    def plain(array: np.ndarray) -> dict[bytes, Any]:
        form = {b"dtype": array.dtype.str, b"shape": array.shape}
        return {b"__ndarray__": True, b"data": array.tobytes(), **form}

    return msgpack.packb(observation, default=plain)


def read_map(frame: str | bytes) -> dict[Any, Any]:
    """Arrays stay the maps that they came as. A frame of text is the server's traceback."""
    if isinstance(frame, str):
        last = "".join(frame.strip().splitlines()[-1:])
        words = "".join(filter(str.isprintable, last))[:300]
        raise PolicyError(f"the server reported an error: {words or 'it named no cause'}")
    try:
        if isinstance(message := msgpack.unpackb(frame, strict_map_key=False), dict):
            return message
    except (ValueError, TypeError, msgpack.UnpackException):
        pass
    raise PolicyError("the server sent something that is no msgpack map; is it openpi's?")


def read_actions(frame: str | bytes) -> np.ndarray:
    """The chunk of an answer, (n, 8), with at least one row."""
    if "actions" not in (answer := read_map(frame)):
        raise PolicyError(f"the answer has no `actions`, but only {list(answer)!r:.200}")
    given = answer["actions"]
    actions = _read_array(given) if isinstance(given, dict) else numbers_in(given)
    if actions.ndim != 2 or actions.shape[1] != ACTION_SIZE or not len(actions):
        raise PolicyError(
            f"the actions must be rows of {ACTION_SIZE} numbers, as those of a DROID policy are, "
            f"but have the shape {actions.shape}"
        )
    if not np.isfinite(actions).all():
        raise PolicyError("the actions contain NaN or infinity")
    return actions


def _read_array(fields: dict[Any, Any]) -> np.ndarray:
    data, dtype, shape = (fields.get(key) for key in (b"data", b"dtype", b"shape"))
    if not (isinstance(dtype, str) and re.fullmatch("[<>|=]?(f[248]|[iu][1248])", dtype)):
        raise PolicyError(f"the actions must be an array of numbers, not of {dtype!r:.40}")
    if not (
        isinstance(data, bytes)
        and isinstance(shape, list)
        and len(shape) < 8
        and all(type(side) is int and 0 <= side < 2**24 for side in shape)
        and math.prod(shape) * np.dtype(dtype).itemsize == len(data)
    ):
        raise PolicyError(f"the actions' bytes do not fit their shape, {shape!r:.80}")
    return np.frombuffer(data, dtype).astype(float).reshape(shape if data else 0)
