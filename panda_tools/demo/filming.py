"""Notes where the demo's arm and cube go, and has a video made of it afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState
from visualization_msgs.msg import MarkerArray

from panda_core import topics
from panda_core.render.film import Film
from panda_core.ros.messages import from_pose, to_nanoseconds
from panda_core.scene import Scene
from panda_tools.demo import placing
from panda_tools.demo.listening import listening

_STILL = 1e-5


@contextmanager
def filming(namespace: str, film: Film) -> Iterator[None]:
    arm: dict[int, Any] = {}
    cube: dict[int, Any] = {}

    def keep(topic: str, message: Any) -> None:
        if topic == topics.SLOW_STATES:
            arm[to_nanoseconds(message.header.stamp)] = message.position
            return
        for marker in message.markers:
            if marker.ns == placing.CUBE:
                cube[to_nanoseconds(marker.header.stamp)] = np.r_[from_pose(marker.pose)]

    with listening(namespace, {topics.SLOW_STATES: JointState, topics.MARKERS: MarkerArray}, keep):
        yield
    print("Drawing the video", flush=True)
    rows = np.array([[*arm[time], *cube[time]] for time in sorted(arm.keys() & cube.keys())])
    # In lock-step, a long time passes while the client plans.
    moving = np.r_[True, np.abs(np.diff(rows, axis=0)).max(axis=1) > _STILL]
    film.draw([(Scene(placing.SCENE), rows[moving])])
