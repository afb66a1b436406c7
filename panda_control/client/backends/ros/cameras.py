"""Asks the simulator for one frame of a camera."""

from collections import defaultdict
from functools import partial
from typing import Any

from panda_control.client.backends.ros.connection import Connection
from panda_core.cameras import Frame, View
from panda_core.ros.cameras import CAMERA_TOPICS, from_messages
from panda_core.ros.messages import to_seconds


def take_frame(connection: Connection, simulator: str, camera: str, view: View) -> Frame:
    """Of the present instant or a later one. Meanwhile, all of its cameras are drawn that way."""
    size, wanted = view[:2], {f"camera_{name}": value for name, value in view._asdict().items()}
    wanted["camera_hidden"] = ",".join(view.hidden)
    wanted = {name: value for name, value in wanted.items() if value}
    connection.joints()
    node, earliest, usual = (
        connection.node,
        connection.clock(),
        dict(zip(wanted, connection.parameters(simulator, *wanted), strict=True)),
    )
    by_time: dict[float, dict[str, Any]] = defaultdict(dict)
    frames: list[Frame] = []

    def keep(topic: str, message: Any) -> None:
        time = to_seconds(message.header.stamp)
        messages = by_time[time]
        messages[topic] = message
        sizes = {(each.width, each.height) for each in messages.values() if hasattr(each, "width")}
        if len(messages) == len(CAMERA_TOPICS) and sizes == {size} and time >= earliest:
            frames.append(from_messages(*map(messages.get, CAMERA_TOPICS)))

    if is_other := wanted != usual:
        connection.set_parameters(simulator, wanted)
    prefix = f"{simulator.rpartition('/')[0]}/{camera}"
    listeners = [
        node.create_subscription(kind, f"{prefix}/{topic}", partial(keep, topic), 1)
        for topic, kind in CAMERA_TOPICS.items()
    ]
    try:
        connection.require(lambda: frames, f"{prefix}/image_raw")
    finally:
        for listener in listeners:
            node.destroy_subscription(listener)
        if is_other:
            connection.set_parameters(simulator, usual)
    return frames[0]
