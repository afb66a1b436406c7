"""A server on loopback that speaks openpi's protocol, and a policy that picks and places."""

import threading
from contextlib import contextmanager, suppress

import msgpack
import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from panda_core.dynamics import Dynamics


def packed(array):
    array = np.asarray(array)
    form = {b"dtype": array.dtype.str, b"shape": list(array.shape)}
    return {b"__ndarray__": True, b"data": array.tobytes(), **form}


def answer_with(actions):
    return msgpack.packb({"actions": packed(actions), "server_timing": {"infer_ms": 1.0}})


def _unpacked(fields):
    if b"__ndarray__" not in fields:
        return fields
    return np.frombuffer(fields[b"data"], fields[b"dtype"]).reshape(fields[b"shape"])


@contextmanager
def serving(respond):
    """Gives its URL and the observations so far. `respond` gives a frame, or None to hang up."""
    seen = []

    def handle(connection):
        with suppress(ConnectionClosed):
            connection.send(msgpack.packb({}))
            for message in connection:
                seen.append(msgpack.unpackb(message, object_hook=_unpacked))
                if (frame := respond(seen[-1])) is None:
                    return
                connection.send(frame)

    with serve(
        handle, "127.0.0.1", 0, compression=None, max_size=None, close_timeout=0.1
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}", seen


class CubeIntoBowl:
    """For droid.xml. It knows where the two start, and reads the joints and the gripper."""

    # The TCP's place, and the gripper's position.
    STAGES = (
        (0.42, -0.08, 0.12, 0),
        (0.42, -0.08, 0.03, 0),
        (0.42, -0.08, 0.03, 1),
        (0.42, -0.08, 0.16, 1),
        (0.46, 0.17, 0.16, 1),
        (0.46, 0.17, 0.08, 1),
        (0.46, 0.17, 0.08, 0),
        (0.46, 0.17, 0.2, 0),
    )

    def __init__(self):
        self._arm, self.stage = Dynamics("droid.xml"), 0

    def __call__(self, observation):
        """Ten rows, of which the first eight cover the way to the stage's place."""
        arm = self._arm.update(observation["observation/joint_position"])
        position, rotation = arm.tcp()
        *place, grip = self.STAGES[self.stage]
        closed = observation["observation/gripper_position"][0]
        if np.linalg.norm(place - position) < 0.012 and (closed > 0.4 if grip else closed < 0.2):
            self.stage = min(self.stage + 1, len(self.STAGES) - 1)
            *place, grip = self.STAGES[self.stage]
        turn = np.cross(rotation.T, np.diag([1, -1, -1])).sum(axis=0) / 2
        way = np.linalg.pinv(arm.jacobian()) @ np.r_[place - position, turn]
        rates = np.outer(
            [1, 1, 1, 1, 1, 1, 0, 0, 0, 0], 2.2 * way / max(2.2 * np.abs(way).max(), 1)
        )
        return np.c_[rates, np.full(10, grip)].astype(np.float32)
