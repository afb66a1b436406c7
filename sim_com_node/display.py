"""The viewer's process: draws a copy of the model in the poses that `viewer.Viewer` sends."""

import contextlib
import copy
import itertools
import os
import sys
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection

import mujoco
import numpy as np

from panda_core.meshes.dressing import add_visual_meshes
from panda_core.model import set_pose

Frames = Iterator[tuple[mujoco.MjModel, mujoco.MjData]]
_FRAME_PERIOD = 1 / 60
_VIEW = "azimuth", "elevation", "distance", "lookat"


def _frames(connection: Connection) -> Frames:
    """Until the simulator is gone. It sends its scene first, and again after each change."""
    with contextlib.suppress(EOFError, OSError):
        while True:
            connection.send_bytes(b"")
            scene, seconds, pose = connection.recv()
            if scene:
                add_visual_meshes(scene.spec)
                data = mujoco.MjData(model := scene.spec.compile())
            if len(pose) == model.nq + 7 * model.nmocap:  # Else it was taken during a change.
                data.time = seconds
                set_pose(model, data, np.array(pose))
                yield model, data
            time.sleep(_FRAME_PERIOD)


def _show_in_window(frames: Frames) -> None:
    """A window keeps its model, so a new one opens for each, with the view of the last."""
    from mujoco import viewer

    view: dict[str, object] = {}
    for (model, data), alike in itertools.groupby(frames):
        with viewer.launch_passive(model, data, show_left_ui=False, show_right_ui=False) as window:
            with window.lock():
                mujoco.mjv_defaultFreeCamera(model, window.cam)
                for name, value in view.items():
                    setattr(window.cam, name, value)
            for _ in alike:
                if not window.is_running():
                    return
                window.sync(state_only=True)
            view = {name: copy.copy(getattr(window.cam, name)) for name in _VIEW}
        while window.is_running():
            time.sleep(_FRAME_PERIOD)


def _show_on_web(frames: Frames, port: int) -> None:
    from mujoco.studio import launch_web, viewer_protocol

    # Without `private`, it would listen on every interface.
    config = viewer_protocol.ViewerConfig(
        title="panda_mujoco", gfx="web", private=True, http_port=port
    )
    with launch_web.launch(config) as page:
        for model, data in frames:
            if not page.is_running():
                break
            page.sync(model, data)


def show(kind: str, frames: Frames, port: int = 0) -> None:
    """Show each of `frames`, in a `window` or on the `web`."""
    if kind == "web":
        _show_on_web(frames, port)
    else:
        _show_in_window(frames)


def main() -> None:
    descriptor, kind, port = sys.argv[1:]
    os.nice(10)  # On a busy machine, physics and control come first.
    show(kind, _frames(Connection(int(descriptor))), int(port))


if __name__ == "__main__":
    main()
